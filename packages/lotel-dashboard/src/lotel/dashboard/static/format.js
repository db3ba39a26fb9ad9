// Numbers and times as people read them. What is not known is a dash, never 0.

export const UNKNOWN = "–";

const known = (format) => (value) => (value == null ? UNKNOWN : format(value));
const number = (options) => new Intl.NumberFormat("en-US", options).format;
const moment = (options) => {
  const { format } = new Intl.DateTimeFormat("en-US", { hourCycle: "h23", ...options });
  return known((ts) => format(new Date(ts)));
};

const threeDigits = number({ maximumSignificantDigits: 3 });
const dollars = number({ style: "currency", currency: "USD" });
const share = number({ style: "percent", minimumFractionDigits: 1 });

export const count = known(number());
export const compact = known(number({ notation: "compact", maximumSignificantDigits: 3 }));
export const percent = known((value) => (value > 0 && value < 0.001 ? "<0.1%" : share(value)));
export const money = known((value) => (value > 0 && value < 0.01 ? "<$0.01" : dollars(value)));
export const clock = moment({ timeStyle: "medium" });
export const dateTime = moment({ month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" });
export const fullTime = moment({ dateStyle: "medium", timeStyle: "medium" });

export const plural = (amount, noun) => `${count(amount)} ${noun}${amount === 1 ? "" : "s"}`;
export const ratio = (part, whole) => (part != null && whole ? part / whole : null);

export const duration = known((ms) => {
  if (ms < 999.5) return `${threeDigits(ms)} ms`;
  if (ms < 59_950) return `${threeDigits(ms / 1000)} s`;
  const seconds = Math.round(ms / 1000);
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m ${seconds % 60}s`;
  return `${Math.floor(seconds / 3600)}h ${Math.floor(seconds / 60) % 60}m`;
});

export const ago = known((ts) => {
  const seconds = (Date.now() - new Date(ts)) / 1000;
  const [unit, length] =
    [
      ["d", 86_400],
      ["h", 3600],
      ["min", 60],
    ].find(([, size]) => seconds >= size) ?? [];
  return unit ? `${Math.floor(seconds / length)} ${unit} ago` : "just now";
});
