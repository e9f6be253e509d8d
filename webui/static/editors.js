// A form with data-source keeps its draft until it is saved, and never overwrites another's edit unasked.
import { request } from "./api.js";

// Each tab has its own draft. One that has none takes up another's, since that tab may have been closed.
const tab = (sessionStorage.tab ??= Math.random());
const prefixOf = (form) => `draft:${form.dataset.source} `;
const keyOf = (form) => prefixOf(form) + tab;
const restored = new Map();

function dropDraft(form) {
  const [key, text] = restored.get(form) ?? [];
  if (localStorage.getItem(key) === text) localStorage.removeItem(key);
  localStorage.removeItem(keyOf(form));
}

export function forgetDrafts() {
  for (const key of Object.keys(localStorage)) if (key.startsWith("draft:")) localStorage.removeItem(key);
}

export function noteSaved(form) {
  dropDraft(form);
  if (form.elements.was) form.elements.was.value = form.elements.text.value;
  for (const notice of form.querySelectorAll(".notice")) notice.hidden = true;
}

export async function showConflict(form) {
  const conflict = form.querySelector(".conflict");
  conflict.querySelector("pre").textContent = (await request("GET", form.dataset.source)).text;
  conflict.hidden = false;
  conflict.scrollIntoView({ block: "nearest" });
}

const choices = {
  discard(form) {
    dropDraft(form);
    location.reload();
  },
  overwrite(form) {
    form.elements.was.value = form.querySelector(".conflict pre").textContent;
    form.requestSubmit();
  },
};

for (const form of document.querySelectorAll("form[data-source]")) {
  const key = [keyOf(form), ...Object.keys(localStorage)].find((each) => each.startsWith(prefixOf(form)) && each in localStorage);
  const draft = key && JSON.parse(localStorage[key]);
  if (key) restored.set(form, [key, localStorage[key]]);
  if (draft && (!form.elements.was || draft.text !== form.elements.text.value)) {
    for (const [name, value] of Object.entries(draft)) form.elements[name].value = value;
    form.querySelector(".restored")?.removeAttribute("hidden");
  }
  form.addEventListener("input", () => localStorage.setItem(keyOf(form), JSON.stringify(Object.fromEntries(new FormData(form)))));
  form.addEventListener("click", ({ target }) => choices[target.dataset.editor]?.(form));
}
