// The Clipboard API needs a secure context, which a LAN address is not.
import { element } from "./api.js";

export function copy(text, button) {
  const listener = (event) => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", listener, { once: true });
  document.execCommand("copy");
  button.textContent = document.body.dataset.copied;
  setTimeout(() => (button.textContent = document.body.dataset.copy), 1500);
}

export function addCopyButtons(root) {
  for (const code of root.querySelectorAll("pre > code:only-child")) {
    const button = element("button", { type: "button", className: "copy" });
    button.textContent = document.body.dataset.copy;
    button.addEventListener("click", () => copy(code.textContent, button));
    code.before(button);
  }
}
