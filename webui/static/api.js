// Requests to the daemon, and how their errors are shown.

let toastTimer;

export function toast(text, kind = "error") {
  const box = document.getElementById("toast");
  Object.assign(box, { textContent: text, className: kind, hidden: false, onclick: () => (box.hidden = true) });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (box.hidden = true), kind === "error" ? 9000 : 4000);
}

export function goToLogin() {
  if (location.pathname !== "/login") location.assign(`/login?${new URLSearchParams({ next: location.pathname + location.search })}`);
}

export async function request(method, url, body, { headers = {}, seconds } = {}) {
  headers["X-Dashboard"] = "1";
  const isJson = body !== undefined && !(body instanceof Blob);
  if (isJson) headers["Content-Type"] = "application/json";
  const signal = seconds ? AbortSignal.timeout(1000 * seconds) : undefined;
  const response = await fetch(url, { method, headers, signal, body: isJson ? JSON.stringify(body) : body }).catch(() => {
    throw new Error(document.body.dataset.offline);
  });
  if (response.status === 401) goToLogin();
  const isJsonReply = response.status !== 204 && response.headers.get("Content-Type")?.includes("json");
  const reply = await (isJsonReply ? response.json() : response.text());
  if (!response.ok) throw Object.assign(new Error(reply.error?.message ?? document.body.dataset.offline), { status: response.status });
  return reply;
}

export const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

export const reporting = (handler) => async (...values) => {
  try {
    await handler(...values);
  } catch (error) {
    toast(error.message);
  }
};
