import type { ViewerInput } from '../../extension/client/screen-view';

/** X knows a wheel only as clicks of four more buttons. */
const WHEEL = { deltaY: [8, 16], deltaX: [32, 64] } as const;
const PIXELS_PER_CLICK = 50;
const PIXELS_PER_LINE = 20;

export function forwardPointer(canvas: HTMLCanvasElement, send: (input: ViewerInput) => void): void {
  const report = (event: MouseEvent, wheel = 0) => {
    // The picture is scaled to fit, and centred.
    const box = canvas.getBoundingClientRect();
    const scale = Math.min(box.width / canvas.width, box.height / canvas.height);
    const along = (fromCentre: number, side: number) =>
      Math.max(0, Math.min(side - 1, Math.floor(fromCentre / scale + side / 2)));
    const x = along(event.clientX - box.left - box.width / 2, canvas.width);
    const y = along(event.clientY - box.top - box.height / 2, canvas.height);
    // A browser counts the right button before the middle one.
    const buttons = (event.buttons & 1) | ((event.buttons & 4) >> 1) | ((event.buttons & 2) << 1);
    send({ kind: 'pointer', x, y, buttons: buttons | wheel });
  };

  canvas.addEventListener('pointerdown', (event) => canvas.setPointerCapture(event.pointerId));
  for (const type of ['pointerdown', 'pointermove', 'pointerup', 'pointercancel'] as const)
    canvas.addEventListener(type, (event) => report(event));
  // These would take the keyboard away, open VS Code's menu, or paste the user's selection on Linux.
  for (const type of ['mousedown', 'mouseup', 'auxclick', 'contextmenu'])
    canvas.addEventListener(type, (event) => event.preventDefault());

  const turned = { deltaX: 0, deltaY: 0 };
  const turn = (event: WheelEvent) => {
    event.preventDefault();
    for (const axis of ['deltaY', 'deltaX'] as const) {
      turned[axis] += event[axis] * (event.deltaMode === event.DOM_DELTA_PIXEL ? 1 : PIXELS_PER_LINE);
      if (Math.abs(turned[axis]) < PIXELS_PER_CLICK) continue;
      report(event, WHEEL[axis][turned[axis] < 0 ? 0 : 1]);
      report(event);
      turned[axis] = 0;
    }
  };
  canvas.addEventListener('wheel', turn, { passive: false });
}
