// Sends a click on the photo as fractions of its width and height, and rings the place.
export default function ({ data, setTriggerValue }) {
  function send(event) {
    const photo = event.target.closest(`${data.within} figure > div`);
    if (!photo) return;
    const box = photo.getBoundingClientRect();
    const [x, y] = [(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height];
    const ring = photo.querySelector(".ring") ?? photo.appendChild(document.createElement("span"));
    ring.className = "ring";
    ring.style.cssText = `position:absolute;left:${100 * x}%;top:${100 * y}%;width:18px;height:18px;margin:-9px;
      border:3px solid white;border-radius:50%;box-shadow:0 0 3px 1px #000a`;
    setTriggerValue("place", [x, y]);
  }

  window.photoClicks?.abort(); // this runs again whenever its data changes
  const listening = (window.photoClicks = new AbortController());
  document.addEventListener("click", send, { signal: listening.signal });
  return () => listening.abort();
}
