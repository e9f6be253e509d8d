// Keeps each element that has data-live as the server would draw it now.
import { request } from "./api.js";

const POLL_MS = 2000;
const PATIENCE_SECONDS = 10;
const drawn = new Map();
const latest = {};
let most = 100;
let isPressing = false;

function showLocalTimes(root) {
  const style = { dateStyle: "medium", timeStyle: "short" };
  for (const time of root.querySelectorAll("time")) time.textContent = new Date(time.dateTime).toLocaleString(document.documentElement.lang, style);
}

const isBeingFilled = (part) => [...part.querySelectorAll("input:not([type=hidden])")].some((input) => input.value !== input.defaultValue);

async function redraw(source, url, selector) {
  const number = (latest[source] = (latest[source] ?? 0) + 1);
  const html = await request("GET", url, undefined, { seconds: PATIENCE_SECONDS });
  if (number !== latest[source] || isPressing) return;
  for (const fresh of new DOMParser().parseFromString(html, "text/html").querySelectorAll(selector)) {
    const part = document.getElementById(fresh.id);
    if (!part || drawn.get(fresh.id) === fresh.outerHTML || isBeingFilled(part)) continue;
    drawn.set(fresh.id, fresh.outerHTML);
    Object.assign(part.dataset, fresh.dataset);
    part.replaceChildren(...fresh.childNodes);
    showLocalTimes(part);
  }
}

function showUnread() {
  const count = Number(document.getElementById("banner").dataset.unread);
  document.title = document.title.replace(/^(\(\d+\) )?/, count ? `(${count}) ` : "");
}

export async function refreshFrame(sessions = most) {
  most = sessions;
  const query = { q: document.getElementById("search").value, current: location.pathname.split("/")[2] ?? "", most };
  await redraw("frame", `/parts/frame?${new URLSearchParams(query)}`, "[data-live]");
  showUnread();
}

export async function refresh() {
  const parts = "#scroll [data-live]";
  await Promise.allSettled([refreshFrame(), document.querySelector(parts) && redraw("page", location.href, parts)]);
}

export function keepLive() {
  for (const part of document.querySelectorAll("[data-live]")) drawn.set(part.id, part.outerHTML);
  showLocalTimes(document);
  showUnread();
  // A button that is replaced between the press and the release gets no click.
  for (const type of ["pointerdown", "pointerup", "pointercancel"]) addEventListener(type, () => (isPressing = type === "pointerdown"));
  const poll = () => refresh().then(() => setTimeout(poll, POLL_MS));
  setTimeout(poll, POLL_MS);
}
