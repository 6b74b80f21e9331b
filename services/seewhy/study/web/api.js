// Calls to the lab's server. Each is repeated until the server answers, so no trial is lost.

const RETRY_MS = 1500;

// The token lives in this tab only: a reload keeps it, and the next participant cannot find it.
if (location.hash) {
  sessionStorage.token = location.hash.slice(1);
  history.replaceState(null, "", location.pathname);
}
addEventListener("hashchange", () => location.reload());

export async function call(method, path, body) {
  const notice = document.getElementById("offline");
  const headers = { "Content-Type": "application/json" };
  if (sessionStorage.token) headers.Authorization = `Bearer ${sessionStorage.token}`;
  for (;;) {
    try {
      const response = await fetch(path, { method, headers, body: body && JSON.stringify(body) });
      const content = await response.blob();
      if (response.status < 500) {
        notice.hidden = true;
        const json = async () => JSON.parse(await content.text());
        return { ok: response.ok, status: response.status, content, json };
      }
    } catch {
      // The server is down, or the cable is out.
    }
    notice.hidden = false;
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}

// Whatever the server refuses, it still knows which trial comes next.
export async function required(method, path, body) {
  const response = await call(method, path, body);
  if (response.ok) return response;
  location.reload();
  return new Promise(() => {});
}
