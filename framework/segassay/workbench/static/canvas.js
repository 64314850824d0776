// A canvas that stays sharp at any size, and follows the theme.

/** Returns a function that asks for `paint(context, width, height)` before the next frame is shown. */
export function painter(canvas, signal, paint) {
  let asked = false;
  const now = () => {
    asked = false;
    const { clientWidth: width, clientHeight: height } = canvas;
    if (!width || !height) return;
    const size = [width, height].map((side) => Math.round(side * devicePixelRatio));
    if (canvas.width !== size[0] || canvas.height !== size[1]) [canvas.width, canvas.height] = size;
    const context = canvas.getContext("2d");
    context.reset();
    context.scale(devicePixelRatio, devicePixelRatio);
    paint(context, width, height);
  };
  const soon = () => {
    if (!asked) requestAnimationFrame(now);
    asked = true;
  };
  const observer = new ResizeObserver(now);
  observer.observe(canvas);
  signal.addEventListener("abort", () => observer.disconnect());
  document.addEventListener("theme", soon, { signal });
  return soon;
}

const halves = new WeakMap();

/**
 * Draw a picture at the origin of a context that is scaled by `scale`.
 *
 * A canvas reads only four pixels for each that it paints, which would break thin lines into dashes. So a picture that
 * is shown much smaller is halved first, as often as needed.
 */
export function drawPicture(context, picture, scale) {
  let source = picture;
  while (source.width > 1.5 * picture.width * scale * devicePixelRatio && source.width > 1) {
    if (!halves.has(source)) halves.set(source, halved(source));
    source = halves.get(source);
  }
  context.imageSmoothingEnabled = scale < 3;
  context.drawImage(source, 0, 0, picture.width, picture.height);
}

function halved(source) {
  const half = new OffscreenCanvas(Math.ceil(source.width / 2), Math.ceil(source.height / 2));
  half.getContext("2d").drawImage(source, 0, 0, half.width, half.height);
  return half;
}

/** A colour of the theme, as a canvas takes it. */
export function colour(name) {
  const probe = document.head;
  probe.style.color = `var(--${name})`;
  return getComputedStyle(probe).color;
}
