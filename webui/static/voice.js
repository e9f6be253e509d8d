// Records while the microphone button is on, and has the daemon write the words down.
import { reporting, request } from "./api.js";

const button = document.getElementById("microphone");
const state = document.getElementById("listening");
const LONGEST_MS = 10 * 60 * 1000;
let recorder;

function show(phase) {
  state.textContent = state.dataset[phase] ?? "";
  button.ariaPressed = phase === "recording";
  button.disabled = phase === "transcribing";
}

async function record() {
  const stream = await navigator.mediaDevices?.getUserMedia({ audio: true }).catch(() => {});
  if (!stream) throw new Error(button.dataset.unavailable);
  recorder = new MediaRecorder(stream);
  const recording = new Promise((resolve) => (recorder.ondataavailable = ({ data }) => resolve(data)));
  const timer = setTimeout(() => recorder.stop(), LONGEST_MS);
  recorder.start();
  show("recording");
  return recording.finally(() => {
    clearTimeout(timer);
    stream.getTracks().forEach((track) => track.stop());
  });
}

export function listenFor(onWords) {
  button.addEventListener("click", reporting(async () => {
    if (recorder?.state === "recording") return recorder.stop();
    button.disabled = true;
    try {
      const recording = await record();
      show("transcribing");
      onWords((await request("POST", "/api/transcriptions", recording)).text);
    } finally {
      show();
    }
  }));
}
