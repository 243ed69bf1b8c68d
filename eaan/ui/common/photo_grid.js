// Sends a click on a photo's button as the button's action and the photo's row.
export default function ({ data, parentElement, setTriggerValue }) {
  function send(event) {
    const button = event.target.closest("button[data-action]");
    if (button?.closest(".photo-grid")?.dataset.key !== data.key) return;
    setTriggerValue(button.dataset.action, Number(button.dataset.row));
  }

  parentElement.listening?.abort(); // this runs again whenever its data changes
  const listening = (parentElement.listening = new AbortController());
  document.addEventListener("click", send, { signal: listening.signal });
  return () => listening.abort();
}
