// A form with data-api="METHOD /path" is sent as JSON. data-then is "refresh", "reload" or an address.
import { element, reporting, request, toast } from "./api.js";
import { addCopyButtons } from "./copy.js";
import { forgetDrafts, noteSaved, showConflict } from "./editors.js";
import { refresh } from "./live.js";

const CONFLICT = 409;

function show(field, reply) {
  const dialog = document.getElementById("shown");
  for (const about of dialog.querySelectorAll("[data-about]")) about.hidden = about.dataset.about !== field;
  dialog.querySelector("code").textContent = [reply[field]].flat().join("\n");
  dialog.querySelector(".picture").innerHTML = reply.svg ?? "";
  if (reply.models) document.getElementById("offered").replaceChildren(...reply.models.map((value) => element("option", { value })));
  dialog.showModal();
}

async function send(form) {
  const { api, body = "{}", then, source } = form.dataset;
  let reply;
  try {
    reply = await request(...api.split(" "), { ...JSON.parse(body), ...Object.fromEntries(new FormData(form)) });
  } catch (error) {
    if (error.status === CONFLICT && form.elements.was) return showConflict(form);
    throw error;
  }
  if (source) noteSaved(form);
  if (form.id === "logout") forgetDrafts();
  if (form.dataset.show) show(form.dataset.show, reply);
  if (then === "refresh") form.reset();
  else if (then === "reload") location.reload();
  else if (then) location.assign(then);
  else toast([document.body.dataset.saved, ...(reply.notices ?? [])].join(" "), "ok");
}

document.addEventListener("submit", reporting(async (event) => {
  const form = event.target;
  const { api, confirm: question, then } = form.dataset;
  if (!api) return;
  event.preventDefault();
  if (form.ariaBusy || (question && !confirm(question))) return;
  form.ariaBusy = "true";
  document.getElementById("toast").hidden = true;
  try {
    await send(form);
  } finally {
    if (then === "refresh") await refresh();
    form.ariaBusy = null;
  }
}));

addCopyButtons(document);
