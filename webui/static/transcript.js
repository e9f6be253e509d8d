// Keeps the transcript in step with the log. The server draws each turn; this only places it.
import { element, goToLogin, request } from "./api.js";
import { addCopyButtons } from "./copy.js";
import { refreshFrame } from "./live.js";

export const transcript = document.getElementById("transcript");
const scroller = document.getElementById("scroll");
const connection = document.getElementById("connection");
const REVOKED = 4401;
const DELETED = 4404;
const SILENCE_MS = 8000; // the daemon sends a pulse every three seconds
const IN_THE_SIDEBAR = ["turn_queued", "approval_requested", "approval_decided", "turn_ended"];

export function fragment(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  addCopyButtons(template.content);
  return template.content;
}

export function keepingBottom(change, force = false) {
  const atBottom = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 120;
  change();
  document.getElementById("welcome")?.toggleAttribute("hidden", transcript.children.length > 1);
  if (atBottom || force) scroller.scrollTop = scroller.scrollHeight;
}

// It stands until the socket brings the turn itself.
export function showSent({ id, text }) {
  if (document.getElementById(`turn-${id}`)) return;
  const turn = element("article", { id: `turn-${id}`, className: "turn sent" });
  turn.append(element("div", { className: "request", textContent: text }), element("p", { className: "muted", textContent: transcript.dataset.sent }));
  transcript.append(turn);
}

function focusApproval(root) {
  // Never while someone may be typing: their next Y would approve the step.
  const isTyping = document.activeElement.matches("input:not([type=checkbox]), textarea");
  if (!isTyping) root.querySelector(".approval")?.focus({ preventScroll: true });
}

function redraw(event, old) {
  const turn = fragment(event.html).firstElementChild;
  if (event.type === "turn_queued" && (!old || old.matches(".sent"))) {
    // What this page sent last may come after turns that it has yet to hear of.
    transcript.insertBefore(turn, transcript.querySelector(".turn.sent"));
    return old?.remove();
  }
  if (!old) return;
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
    if (IN_THE_SIDEBAR.includes(event.type)) refreshFrame().catch(() => {});
  } else if (event.type === "title") {
    document.getElementById("title").textContent = event.text;
  } else if (isOpen && event.type === "text_delta" && event.html) {
    turn.querySelector(".answer").replaceChildren(fragment(event.html));
  } else if (isOpen && event.type === "reasoning_delta") {
    turn.querySelector(".reasoning").hidden = false;
    turn.querySelector(".reasoning p").append(event.text);
  } else if (isOpen && event.type === "progress") {
    const share = event.data.total ? event.data.done / event.data.total : event.data.share;
    turn.querySelector(".activity").textContent = share ? `${event.html} ${Math.round(100 * share)}%` : event.html;
  }
}

export function follow(delay = 250) {
  const { session, after } = transcript.dataset;
  const socket = new WebSocket(`${location.origin.replace("http", "ws")}/api/sessions/${session}/stream?html=1&after=${after}`);
  let watchdog;

  function reconnect() {
    clearTimeout(watchdog);
    socket.onopen = socket.onmessage = socket.onclose = null;
    socket.close();
    connection.hidden = false;
    setTimeout(() => follow(Math.min(delay * 2, 4000)), delay);
  }

  function noteLife() {
    clearTimeout(watchdog);
    watchdog = setTimeout(reconnect, SILENCE_MS);
  }

  noteLife();
  socket.onopen = () => {
    connection.hidden = true;
    delay = 250;
  };
  socket.onmessage = (message) => {
    noteLife();
    const event = JSON.parse(message.data);
    if (event.type !== "pulse") keepingBottom(() => receive(event));
  };
  socket.onclose = ({ code }) => (code === REVOKED ? goToLogin() : code === DELETED ? location.assign("/") : reconnect());
}

const wanted = document.getElementById(`turn-${new URLSearchParams(location.search).get("at")}`);
wanted?.classList.add("wanted");
if (wanted) wanted.scrollIntoView();
else scroller.scrollTop = scroller.scrollHeight;
if (transcript.dataset.session) follow();
if ("unread" in transcript.dataset) {
  request("POST", "/api/notices/seen", { session: transcript.dataset.session }).then(() => refreshFrame(), () => {});
}
