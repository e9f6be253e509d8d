// A classic script, so that the saved theme is set before the first paint.
document.documentElement.dataset.theme = localStorage.theme ?? "";
