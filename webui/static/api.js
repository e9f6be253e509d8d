// Requests to the daemon, and how their errors are shown.

let toastTimer;

export function toast(text, kind = "error") {
  const box = document.getElementById("toast");
  Object.assign(box, { textContent: text, className: kind, hidden: false });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (box.hidden = true), kind === "error" ? 9000 : 4000);
}

export async function request(method, url, body, headers = {}) {
  const isJson = body !== undefined && !(body instanceof Blob);
  if (isJson) headers["Content-Type"] = "application/json";
  const response = await fetch(url, { method, headers, body: isJson ? JSON.stringify(body) : body }).catch(() => {
    throw new Error(document.body.dataset.offline);
  });
  if (response.status === 401 && location.pathname !== "/login") location.assign("/login");
  const isJsonReply = response.status !== 204 && response.headers.get("Content-Type")?.includes("json");
  const reply = await (isJsonReply ? response.json() : response.text());
  if (!response.ok) throw new Error(reply.error?.message ?? document.body.dataset.offline);
  return reply;
}

export const reporting = (handler) => async (...values) => {
  try {
    await handler(...values);
  } catch (error) {
    toast(error.message);
  }
};
