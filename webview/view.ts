import type { Activity } from '../extension/providers/v86/machine/machine';
import { element } from './element';
import type { WorkerMessage } from './worker';

const LOG_LINES = 1000;
const SAMPLES = 40;

const STATES = {
  starting: 'Starting',
  running: 'Running',
  saving: 'Saving',
  stopping: 'Halted',
  failed: 'Failed',
};

function rate(bytesPerSecond: number): string {
  if (bytesPerSecond >= 1e6) return `${(bytesPerSecond / 1e6).toFixed(1)} MB/s`;
  return `${Math.ceil(bytesPerSecond / 1e3)} kB/s`;
}

/** A figure, with its recent past as bars. */
class Meter {
  readonly element: HTMLElement;
  readonly #value = element('div', 'value');
  readonly #bars = Array.from({ length: SAMPLES }, () => element('div', 'bar'));
  #samples = new Array<number>(SAMPLES).fill(0);

  /** The bars are scaled to the highest sample, or to `scale` if that is more. */
  constructor(
    label: string,
    private readonly scale: number,
    private readonly format: (value: number) => string,
  ) {
    const chart = element('div', 'chart', ...this.#bars);
    chart.ariaHidden = 'true';
    this.element = element('div', 'meter', element('div', 'label', label), this.#value, chart);
    this.add(0);
  }

  add(sample: number): void {
    this.#samples = [...this.#samples.slice(1), sample];
    this.#value.textContent = this.format(sample);
    const top = Math.max(this.scale, ...this.#samples);
    this.#bars.forEach((bar, i) => (bar.style.height = `${((this.#samples[i] ?? 0) / top) * 100}%`));
  }
}

export class View {
  readonly #name = element('h1', '', 'Linux VM');
  readonly #state = element('span', 'state');
  readonly #details = element('p', 'details', 'Loading the emulator');
  readonly #log = element('div', 'log');
  readonly #processor = new Meter('Processor', 1, (share) => `${Math.round(Math.min(share, 1) * 100)}%`);
  readonly #disk = new Meter('Disk', 1e6, rate);
  readonly #link = new Meter('Terminals and sync', 1e5, rate);
  #previous: { atMs: number; totals: Activity } | undefined;

  constructor(parent: HTMLElement) {
    this.#state.role = 'status';
    this.#log.role = 'log';
    this.#log.ariaLabel = 'Boot log';
    this.#log.tabIndex = 0;
    parent.append(
      element(
        'main',
        '',
        element('header', '', this.#name, this.#state),
        this.#details,
        element(
          'p',
          'notice',
          element('strong', '', 'Closing this tab stops the machine. '),
          'Its programs end. Its files are kept, except what a running program wrote in the last few seconds. It keeps running while the tab is hidden.',
        ),
        element('h2', '', 'Activity'),
        element('div', 'meters', this.#processor.element, this.#disk.element, this.#link.element),
        element('h2', '', 'Boot log'),
        this.#log,
      ),
    );
    this.#setState('starting');
  }

  show(event: Exclude<WorkerMessage, Uint8Array>): void {
    switch (event.kind) {
      case 'loading':
        this.#name.textContent = event.name;
        this.#details.textContent = `Linux in the v86 emulator · ${event.memoryMB} MB of memory · ${event.networkCard ? 'network through a relay' : 'network by permission'}`;
        return;
      case 'state':
        return this.#setState(event.state);
      case 'log':
        return this.#append(event.lines);
      case 'activity':
        return this.#sample(event);
    }
  }

  fail(message: string): void {
    this.#setState('failed');
    this.#append([message]);
  }

  #setState(state: keyof typeof STATES): void {
    this.#state.dataset.state = state;
    this.#state.textContent = STATES[state];
  }

  #append(lines: string[]): void {
    const log = this.#log;
    const following = log.scrollHeight - log.scrollTop - log.clientHeight < 8;
    log.append(...lines.slice(-LOG_LINES).map((line) => element('div', '', line)));
    while (log.childElementCount > LOG_LINES) log.firstElementChild?.remove();
    if (following) log.scrollTop = log.scrollHeight;
  }

  #sample(now: { atMs: number; totals: Activity }): void {
    const before = this.#previous;
    this.#previous = now;
    if (!before) return;
    const perSecond = (key: keyof Activity) =>
      ((now.totals[key] - before.totals[key]) * 1000) / (now.atMs - before.atMs);
    this.#processor.add(perSecond('busyMs') / 1000);
    this.#disk.add(perSecond('diskBytes'));
    this.#link.add(perSecond('linkBytes'));
  }
}
