// Shows a profile once the job has read it, and leaves the rest of the page as it is. Also copies a
// hint into the form.

const FIRST_PAUSE_MILLISECONDS = 1500;
const LONGEST_PAUSE_MILLISECONDS = 30_000;

const section = () => document.querySelector("[data-awaited]");

// Fill an untouched form with the newly available draft. Typed text is never replaced.
function offerDraft(page) {
  const [steps, drafted] = [document, page].map((each) => each.querySelector("#next_steps"));
  const [basis, offered] = [document, page].map((each) => each.querySelector("#basis"));
  if (!steps || !drafted || !basis || !offered) return;
  const chosen = basis.querySelector("select")?.value;
  const isUntouched = !steps.value && document.activeElement !== steps;
  basis.replaceWith(offered);
  if (isUntouched) {
    steps.value = drafted.value;
    steps.rows = drafted.rows;
  } else {
    offered.querySelector(".drafted")?.remove();
    offered.querySelector(".offered")?.removeAttribute("hidden");
    const select = offered.querySelector("select");
    if (select) select.value = chosen ?? "";
  }
}

async function look() {
  const { awaited, progress, page: url } = section().dataset;
  const answer = await fetch(progress);
  if ((await answer.json()).awaited === awaited) return;
  const page = new DOMParser().parseFromString(await (await fetch(url)).text(), "text/html");
  const [shown, fresh] = [section(), page.getElementById(section().id)];
  // Do not discard a chosen file or the keyboard focus; the next poll retries.
  if (shown.querySelector("[type=file]")?.value || shown.querySelector(":focus-visible")) return;
  if (!fresh) return location.assign(url);
  shown.replaceWith(fresh);
  offerDraft(page);
}

document.addEventListener("click", (event) => {
  const hint = event.target.closest("#hints [name=hint]");
  if (!hint) return;
  event.preventDefault();
  const field = document.querySelector("#component");
  field.value = hint.value;
  field.dispatchEvent(new Event("input", { bubbles: true }));
  field.focus();
});

for (let pause = FIRST_PAUSE_MILLISECONDS; section(); pause = Math.min(pause * 1.2, LONGEST_PAUSE_MILLISECONDS)) {
  await new Promise((resolve) => setTimeout(resolve, pause));
  if (!document.hidden) await look().catch(() => null); // It fails if the session has ended.
}
