// Suggests /commands and $skills for the word at the caret.
import { element, request } from "./api.js";

const list = document.getElementById("completions");
const SHOWN = 8;

export function completeIn(box, session) {
  let known;
  let chosen = 0;
  const word = () => box.value.slice(0, box.selectionStart).match(/(^\/|(?<=^|\s)\$)[\p{L}\p{N}_.:-]*$/u)?.[0];

  function choose(index) {
    chosen = (index + list.children.length) % list.children.length;
    [...list.children].forEach((item, position) => item.setAttribute("aria-selected", position === chosen));
    box.setAttribute("aria-activedescendant", list.children[chosen].id);
  }

  function close() {
    list.hidden = true;
    box.removeAttribute("aria-activedescendant");
  }

  function accept(text) {
    box.setRangeText(`${text} `, box.selectionStart - word().length, box.selectionStart, "end");
    box.dispatchEvent(new Event("input"));
  }

  function option({ text, help }, index) {
    const item = element("li", { id: `completion-${index}`, role: "option" });
    item.append(element("code", { textContent: text }), ` ${help}`);
    item.addEventListener("pointerdown", (event) => {
      event.preventDefault();
      accept(text);
    });
    return item;
  }

  box.addEventListener("input", async () => {
    if (!word()) {
      known = undefined;
      return close();
    }
    known ??= request("GET", `/api/completions${session() ? `?session=${session()}` : ""}`).catch(() => ({ completions: [] }));
    const { completions } = await known;
    const matches = completions.filter(({ text }) => word() && text.startsWith(word()) && text !== word());
    list.replaceChildren(...matches.slice(0, SHOWN).map(option));
    list.hidden = false;
    matches.length ? choose(0) : close();
  });
  box.addEventListener("blur", close);
  box.addEventListener("keydown", (event) => {
    if (list.hidden || event.isComposing || !word()) return;
    if (event.key === "ArrowDown" || event.key === "ArrowUp") choose(chosen + (event.key === "ArrowDown" ? 1 : -1));
    else if (event.key === "Tab" || event.key === "Enter") accept(list.children[chosen].firstChild.textContent);
    else if (event.key === "Escape") close();
    else return;
    event.preventDefault();
  });
}
