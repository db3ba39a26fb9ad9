// Ask the server. The token arrives in the URL's fragment, which no request carries, and leaves the URL at once.

import { query } from "./location.js";

const TIMEZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;

export class ApiError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export function keepToken(token) {
  // A header cannot hold other characters, and no token has them.
  localStorage.setItem("token", token.replace(/[^!-~]/g, ""));
}

export function takeTokenFromUrl() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!token) return;
  keepToken(token);
  history.replaceState(null, "", location.pathname + location.search);
}

export async function get(path, values = {}) {
  const token = localStorage.getItem("token");
  if (!token) throw new ApiError(401, "There is no token.");
  const headers = { Authorization: `Bearer ${token}` };
  const response = await fetch(`/api/${path}?${query({ ...values, timezone: TIMEZONE })}`, { headers }).catch(() => {
    throw new ApiError(0, "The dashboard has stopped, so these figures are no longer updated. Run `lotel dashboard`.");
  });
  if (response.ok) return response.json();
  const { detail } = await response.json().catch(() => ({ detail: "The dashboard failed; its terminal says why." }));
  throw new ApiError(response.status, detail);
}
