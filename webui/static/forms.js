// A form with data-api="METHOD /path" is sent as JSON.
import { reporting, request, toast } from "./api.js";
import { addCopyButtons } from "./copy.js";

document.addEventListener("submit", reporting(async (event) => {
  const { api, confirm: question, then, show } = event.target.dataset;
  if (!api) return;
  event.preventDefault();
  if (question && !confirm(question)) return;
  const reply = await request(...api.split(" "), Object.fromEntries(new FormData(event.target)));
  if (show) {
    document.querySelector("#shown code").textContent = reply[show];
    document.getElementById("shown").hidden = false;
  } else if (then === "reload") location.reload();
  else if (then) location.assign(then);
  else toast([document.body.dataset.saved, ...(reply.notices ?? [])].join(" "), "ok");
}));

addCopyButtons(document);
