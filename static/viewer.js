// Hands a stored profile to the Firefox Profiler in another tab. It goes from tab to tab, so it is
// uploaded nowhere, and our site need not be public.

const ASK_MILLISECONDS = 200;
const PATIENCE_MILLISECONDS = 60_000;

const link = document.querySelector("[data-hand-over]");
const problem = document.querySelector("#viewer-problem");
const { origin } = new URL(link.href);

function readiness(tab) {
  const done = new AbortController();
  const asking = setInterval(() => tab.postMessage({ name: "ready:request" }, "*"), ASK_MILLISECONDS);
  return new Promise((resolve, reject) => {
    const hear = (event) => {
      if (event.source === tab && event.origin === origin && event.data?.name === "ready:response") resolve();
    };
    window.addEventListener("message", hear, { signal: done.signal });
    setTimeout(reject, PATIENCE_MILLISECONDS);
  }).finally(() => {
    clearInterval(asking);
    done.abort();
  });
}

async function download() {
  const answer = await fetch(link.dataset.handOver);
  // A redirect leads to the sign-in page.
  if (!answer.ok || answer.redirected) throw new Error("The profile was refused.");
  return answer.arrayBuffer();
}

link.addEventListener("click", async (event) => {
  event.preventDefault();
  problem.hidden = true;
  try {
    const tab = window.open(`${origin}/from-post-message/`);
    if (!tab) throw new Error("The tab was blocked.");
    const [profile] = await Promise.all([download(), readiness(tab)]);
    tab.postMessage({ name: "inject-profile", profile }, origin, [profile]);
  } catch {
    problem.hidden = false;
  }
});
