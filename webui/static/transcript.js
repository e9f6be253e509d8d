// Keeps the transcript in step with the log. The server draws each turn; this only places it.
import { request } from "./api.js";
import { addCopyButtons } from "./copy.js";
import { refreshSessions } from "./frame.js";

export const transcript = document.getElementById("transcript");
const scroller = document.getElementById("scroll");
const connection = document.getElementById("connection");
const REVOKED = 4401;
const DELETED = 4404;

export function fragment(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  prepare(template.content);
  return template.content;
}

function prepare(root) {
  addCopyButtons(root);
  for (const link of root.querySelectorAll("[data-download]")) {
    link.href = `/api/sessions/${transcript.dataset.session}/files?${new URLSearchParams({ path: link.dataset.download })}`;
  }
}

export function keepingBottom(change, force = false) {
  const atBottom = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 120;
  change();
  document.getElementById("welcome")?.toggleAttribute("hidden", transcript.children.length > 1);
  if (atBottom || force) scroller.scrollTop = scroller.scrollHeight;
}

function focusApproval(root) {
  // Never while someone may be typing: their next Y would approve the step.
  const isTyping = document.activeElement.matches("input:not([type=checkbox]), textarea");
  if (!isTyping) root.querySelector(".approval")?.focus({ preventScroll: true });
}

function redraw(event, old) {
  const turn = fragment(event.html).firstElementChild;
  if (!old) return event.type === "turn_queued" && transcript.append(turn);
  const open = new Set([...old.querySelectorAll("details[open]")].map((details) => details.dataset.key));
  for (const details of turn.querySelectorAll("details")) details.open ||= open.has(details.dataset.key);
  old.replaceWith(turn);
  if (event.type === "approval_requested") focusApproval(turn);
}

function receive(event) {
  const turn = document.getElementById(`turn-${event.turn}`);
  const isOpen = turn?.querySelector(".activity");
  if (event.seq) {
    transcript.dataset.after = event.seq;
    if (event.html) redraw(event, turn);
    if (event.type === "turn_ended") refreshSessions().catch(() => {});
  } else if (event.type === "title") {
    document.getElementById("title").textContent = event.text;
  } else if (isOpen && event.type === "text_delta" && event.html) {
    turn.querySelector(".answer").replaceChildren(fragment(event.html));
  } else if (isOpen && event.type === "reasoning_delta") {
    turn.querySelector(".reasoning").hidden = false;
    turn.querySelector(".reasoning p").append(event.text);
  } else if (isOpen && event.type === "progress") {
    const share = event.data.total ? event.data.done / event.data.total : event.data.share;
    turn.querySelector(".activity").textContent = share ? `${event.text} ${Math.round(100 * share)}%` : event.text;
  }
}

export function follow(delay = 250) {
  const { session, after } = transcript.dataset;
  const socket = new WebSocket(`${location.origin.replace("http", "ws")}/api/sessions/${session}/stream?html=1&after=${after}`);
  socket.onopen = () => {
    connection.hidden = true;
    delay = 250;
  };
  socket.onmessage = (message) => keepingBottom(() => receive(JSON.parse(message.data)));
  socket.onclose = ({ code }) => {
    if (code === REVOKED || code === DELETED) return location.assign(code === REVOKED ? "/login" : "/");
    connection.hidden = false;
    // A refused handshake hides its status, so ask over HTTP whether the login still holds.
    if (delay > 1000) request("GET", "/api/status").catch(() => {});
    setTimeout(() => follow(Math.min(delay * 2, 4000)), delay);
  };
}

prepare(transcript);
scroller.scrollTop = scroller.scrollHeight;
if (transcript.dataset.session) follow();
