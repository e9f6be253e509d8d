// Uploads files one by one. Each has a row with its progress, which stays with the cause if it is refused.
import { element } from "./api.js";

const list = document.getElementById("uploads");
const picker = document.getElementById("picker");
let queue = Promise.resolve();

function put(url, file, progress) {
  return new Promise((resolve, reject) => {
    const sending = Object.assign(new XMLHttpRequest(), { responseType: "json" });
    sending.upload.onprogress = ({ loaded, total }) => (progress.value = loaded / (total || 1));
    sending.onloadend = () => {
      if (sending.status === 200) resolve(sending.response.path);
      else reject(new Error(sending.response?.error.message ?? document.body.dataset.offline));
    };
    sending.open("POST", url);
    sending.setRequestHeader("X-Dashboard", "1");
    sending.send(file);
  });
}

function add(file, address, onDone) {
  const [row, progress] = [element("li", { className: "notice" }), element("progress", { ariaLabel: file.name })];
  row.append(element("span", { textContent: file.name }), progress);
  list.append(row);
  queue = queue.then(async () => {
    try {
      onDone(await put(`${await address()}?${new URLSearchParams({ name: file.name, folder: picker.dataset.folder ?? "" })}`, file, progress));
      row.remove();
    } catch (error) {
      const dismiss = element("button", { className: "quiet", textContent: document.body.dataset.dismiss, onclick: () => row.remove() });
      row.className = "notice row refused";
      row.replaceChildren(element("span", { className: "grow fault", textContent: `${file.name}: ${error.message}` }), dismiss);
    }
  });
}

// Whether every upload that was under way has arrived.
export async function uploadsArrived() {
  const refused = () => list.querySelectorAll(".refused").length;
  const before = refused();
  while (list.querySelector("progress")) await queue;
  return refused() <= before;
}

export function acceptFiles(address, onDone) {
  const addAll = (files) => [...files].forEach((file) => add(file, address, onDone));
  document.getElementById("attach").addEventListener("click", () => picker.click());
  picker.addEventListener("change", () => {
    addAll(picker.files);
    picker.value = "";
  });
  document.addEventListener("dragover", (event) => event.preventDefault());
  for (const [type, field] of [["drop", "dataTransfer"], ["paste", "clipboardData"]]) {
    document.addEventListener(type, (event) => {
      // A spreadsheet copies its cells both as text and as a picture. A file manager adds only the files' names.
      const text = type === "paste" ? event[field].getData("text/plain").trim() : "";
      const { files } = event[field];
      if (!files.length || (text && !text.includes(files[0].name))) return;
      event.preventDefault();
      addAll(files);
    });
  }
}
