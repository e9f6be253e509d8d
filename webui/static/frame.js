// The sidebar, the theme, and parts of a page that refresh while they are busy.
import { reporting, request } from "./api.js";

const [menu, search, sidebar] = ["menu", "search", "sidebar"].map((id) => document.getElementById(id));
let latestSearch = 0;

export async function refreshSessions() {
  const number = ++latestSearch;
  const query = new URLSearchParams({ q: search.value, current: location.pathname.split("/c/")[1] ?? "" });
  const html = await request("GET", `/parts/sessions?${query}`);
  if (number === latestSearch) document.getElementById("sessions").innerHTML = html;
}

function showSidebar(shown) {
  menu.setAttribute("aria-expanded", shown);
  sidebar.classList.toggle("open", shown);
}

search.addEventListener("input", reporting(refreshSessions));
menu.addEventListener("click", () => {
  showSidebar(true);
  sidebar.querySelector("a").focus();
});
document.addEventListener("pointerdown", (event) => sidebar.contains(event.target) || showSidebar(false));
document.addEventListener("keydown", (event) => event.key === "Escape" && showSidebar(false));

document.getElementById("theme").addEventListener("click", () => {
  const root = document.documentElement;
  const current = root.dataset.theme || (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  localStorage.theme = root.dataset.theme = current === "dark" ? "light" : "dark";
});

setInterval(() => {
  for (const part of document.querySelectorAll("[data-refresh]:has([data-busy])")) {
    request("GET", part.dataset.refresh).then((html) => (part.innerHTML = html), () => {});
  }
}, 1000);
