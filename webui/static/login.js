// Goes on to the link that was opened, and takes a pairing code from the address.
import { reporting, request } from "./api.js";

const wanted = new URL(new URLSearchParams(location.search).get("next") ?? "/", location.origin);
const next = wanted.origin === location.origin ? wanted.href : "/";
document.querySelector("form").dataset.then = next;

const pair = reporting(async () => {
  const code = new URLSearchParams(location.hash.slice(1)).get("pair");
  if (!code) return;
  history.replaceState(null, "", "/login");
  await request("POST", "/api/login", { code });
  location.replace(next);
});
addEventListener("hashchange", pair);
pair();
