// The composer, and the buttons of a turn.
import { element, reporting, request } from "./api.js";
import { completeIn } from "./completions.js";
import { copy } from "./copy.js";
import { follow, fragment, keepingBottom, showSent, transcript } from "./transcript.js";
import { acceptFiles, uploadsArrived } from "./uploads.js";
import { listenFor } from "./voice.js";

const [box, composer, approveAll] = ["message", "composer", "approve-all"].map((id) => document.getElementById(id));
const draftKey = () => `draft:${transcript.dataset.session}`;
const SETTLE_MS = 700;
const WORD_MS = 1500;
const SEND_SECONDS = 15;
const NAMED_IN_QUESTION = 12;
const IME_KEY_CODE = 229; // Safari ends a composition before it sends the key
let unconfirmed;
let typedAt = -Infinity;

function setDraft(text) {
  box.value = text;
  box.dispatchEvent(new Event("input"));
}

function addToDraft(text) {
  setDraft(`${box.value.trimEnd()} ${text} `.trimStart());
  box.focus();
}

async function sessionUrl() {
  if (!transcript.dataset.session) {
    const session = await request("POST", "/api/sessions", { workspace: document.getElementById("workspace").value.trim() || null });
    localStorage.removeItem(draftKey());
    transcript.dataset.session = session.id;
    document.getElementById("workspace").closest("label").remove(); // the header now names it
    history.replaceState(null, "", `/c/${session.id}`);
    document.querySelector("header").replaceWith(await headerOf(session.id));
    follow();
  }
  return `/api/sessions/${transcript.dataset.session}`;
}

async function headerOf(session) {
  const header = fragment(await request("GET", `/c/${session}`)).querySelector("header");
  header.querySelector("#menu").replaceWith(document.getElementById("menu"));
  return header;
}

function isCommand(text) {
  const [, name, rest] = text.match(/^\/([A-Za-z_-]*)(?:\s+(.*))?$/s) ?? [];
  return name !== undefined && (!rest || transcript.dataset.commands.split(" ").includes(name.toLowerCase()));
}

async function say(text) {
  const url = await sessionUrl();
  if (isCommand(text)) {
    const reply = await request("POST", "/api/commands", { text, session: transcript.dataset.session });
    if (reply.session) return () => location.assign(`/c/${reply.session}`);
    const note = element("div", { className: "command card prose" });
    note.append(fragment(reply.html));
    if (!reply.turn) keepingBottom(() => transcript.append(note), true);
    return;
  }
  // The same key goes with a second try, so a reply lost on the way doubles nothing.
  if (unconfirmed?.text !== text) unconfirmed = { text, key: crypto.getRandomValues(new Uint32Array(4)).join("-") };
  const turn = { text, approve_all: approveAll.checked || null, timezone: Intl.DateTimeFormat().resolvedOptions().timeZone };
  const sent = await request("POST", `${url}/turns`, turn, { headers: { "Idempotency-Key": unconfirmed.key }, seconds: SEND_SECONDS });
  unconfirmed = undefined;
  keepingBottom(() => showSent(sent), true);
}

async function decide(form, decision, always = false) {
  // The next approval may appear under a finger that is still tapping.
  if (decision === "approve" && transcript.classList.contains("deciding")) return;
  if (decision === "approve" && form.feedback.value.trim()) throw new Error(form.dataset.hasFeedback);
  transcript.classList.add("deciding");
  setTimeout(() => transcript.classList.remove("deciding"), SETTLE_MS);
  await request("POST", `/api/approvals/${form.dataset.approval}`, { decision, feedback: form.feedback.value, always });
  box.focus();
}

const turnUrl = (button) => `/api/sessions/${transcript.dataset.session}/turns/${button.closest(".turn").dataset.turn}`;
const actions = {
  approve: (button) => decide(button.form, "approve"),
  stop: (button) => request("POST", `${turnUrl(button)}/cancel`),
  always: (button) => decide(button.form, "approve", true),
  undo: async (button) => {
    const url = `${turnUrl(button)}/undo`;
    const { kept, reasons, changes, restored } = await request("GET", url);
    const lines = kept.slice(0, NAMED_IN_QUESTION).map((name) => `${name}: ${reasons[name]}`);
    if (kept.length > NAMED_IN_QUESTION) lines.push("…");
    const isPartial = kept.length && changes.length + restored.length;
    if (!isPartial || confirm([button.dataset.question, "", ...lines].join("\n"))) await request("POST", url);
  },
  retry: async (button) => {
    button.disabled = true;
    setTimeout(() => (button.disabled = false), SETTLE_MS);
    const turn = button.closest(".turn");
    await say((turn.dataset.dryRun ? "/plan " : "") + turn.querySelector(".request").textContent);
  },
  suggest: (button) => addToDraft(button.textContent),
  "copy-answer": (button) => copy(button.dataset.text, button),
  older: async (button) => {
    const next = button.nextElementSibling;
    button.replaceWith(fragment(await request("GET", `/c/${transcript.dataset.session}/older?before=${button.dataset.before}`)));
    next.scrollIntoView();
  },
};

transcript.addEventListener("click", reporting((event) => {
  const button = event.target.closest("[data-action]");
  return actions[button?.dataset.action]?.(button);
}));
transcript.addEventListener("submit", reporting((event) => {
  event.preventDefault();
  return decide(event.target, "deny");
}));
transcript.addEventListener("keydown", reporting((event) => {
  const form = event.target.closest(".approval");
  const decision = { y: "approve", n: "deny" }[event.key.toLowerCase()];
  const isInAWord = event.timeStamp - typedAt < WORD_MS;
  if (form && event.key.length === 1 && (isInAWord || !decision)) typedAt = event.timeStamp;
  if (!form || !decision || isInAWord || event.target.matches("input") || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  return decide(form, decision);
}));

completeIn(box, () => transcript.dataset.session);
box.addEventListener("keydown", (event) => {
  if (event.key === "Escape" && !event.defaultPrevented) transcript.querySelector(".approval")?.focus();
  if (event.key !== "Enter" || event.shiftKey || event.defaultPrevented) return;
  if (event.isComposing || event.keyCode === IME_KEY_CODE) return;
  event.preventDefault();
  composer.requestSubmit();
});
box.addEventListener("input", () => {
  box.value ? localStorage.setItem(draftKey(), box.value) : localStorage.removeItem(draftKey());
  box.style.height = "auto";
  box.style.height = `${box.scrollHeight}px`;
});
composer.addEventListener("submit", reporting(async (event) => {
  event.preventDefault();
  if (!box.value.trim() || composer.ariaBusy) return;
  composer.ariaBusy = "true";
  try {
    if (!(await uploadsArrived())) return;
    const typed = box.value;
    const then = await say(typed.trim());
    setDraft(box.value.startsWith(typed) ? box.value.slice(typed.length) : box.value);
    then?.();
  } finally {
    composer.ariaBusy = null;
  }
}));

acceptFiles(async () => `${await sessionUrl()}/files`, addToDraft);
listenFor((words) => {
  // Words that may be misheard are not sent unseen where nothing more would be asked.
  const goesAtOnce = !box.value.trim() && !approveAll.checked;
  addToDraft(words);
  if (goesAtOnce) composer.requestSubmit();
});
setDraft(localStorage.getItem(draftKey()) ?? "");
