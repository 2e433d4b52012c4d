// Shows the impact score as the answers change. The server computes it, and reads pasted links.

const section = document.querySelector("#impact");
const score = section.querySelector("#impact-score");
const form = section.closest("form");
const { scored, impact: link } = form.elements;
const asScored = form.querySelector(".as-scored input");
let request;

function fill(answers) {
  for (const field of section.querySelectorAll(".questions :is(select, [type=checkbox])")) {
    if (field.type === "checkbox") field.checked = field.name in answers;
    else field.value = answers[field.name];
  }
  link.value = "";
  form.dispatchEvent(new Event("input")); // For the draft.
}

async function ask(signal) {
  const body = new URLSearchParams(new FormData(form));
  body.delete("form_key"); // If signed out, the server must not save this as a form.
  const response = await fetch(section.dataset.scoreUrl, {
    method: "POST",
    body,
    headers: { "X-Live-Score": "1" },
    signal,
  });
  return response.json();
}

async function refresh() {
  request?.abort();
  // The priority is left to the score until the profiler chooses one.
  asScored.checked = scored.checked && !form.elements.priority.value;
  if (!scored.checked) return;

  const { signal } = (request = new AbortController());
  const reply = await ask(signal).catch(() => null);
  if (signal.aborted) return;
  if (!reply) {
    score.replaceChildren(section.querySelector("#impact-unsent").content.cloneNode(true));
    return;
  }
  score.innerHTML = reply.html;
  link.ariaInvalid = reply.answers ? null : "true";
  if (reply.answers && link.value) fill(reply.answers);
}

section.addEventListener("input", refresh);
// Enter after pasting must not submit the whole analysis.
link.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
form.addEventListener("restored", refresh);
refresh(); // forms.js, or the browser, may have restored answers that differ from the page's.
