// The sidebar and the theme.
import { reporting } from "./api.js";
import { keepLive, refreshFrame } from "./live.js";

const [menu, scrim, sidebar] = ["menu", "scrim", "sidebar"].map((id) => document.getElementById(id));

function showSidebar(shown) {
  menu.setAttribute("aria-expanded", shown);
  sidebar.classList.toggle("open", shown);
  scrim.hidden = !shown;
}

document.getElementById("search").addEventListener("input", reporting(() => refreshFrame()));
sidebar.addEventListener("click", reporting(({ target }) => target.dataset.most && refreshFrame(target.dataset.most)));
menu.addEventListener("click", () => {
  showSidebar(true);
  sidebar.querySelector("a").focus();
});
scrim.addEventListener("click", () => showSidebar(false));
document.addEventListener("keydown", (event) => event.key === "Escape" && showSidebar(false));

document.getElementById("theme").addEventListener("click", () => {
  const root = document.documentElement;
  const current = root.dataset.theme || (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  localStorage.theme = root.dataset.theme = current === "dark" ? "light" : "dark";
});

document.querySelector("[data-start]")?.scrollIntoView();
keepLive();
