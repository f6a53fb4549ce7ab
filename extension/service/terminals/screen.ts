import { SerializeAddon } from '@xterm/addon-serialize';
import { Terminal } from '@xterm/headless';
import type { TerminalSize } from '../../sandbox/process';
import { CWD_MARK } from './shell-integration';

/** As many as VS Code keeps by default, and as many again. */
const SCROLLBACK_LINES = 2000;
/** Output waits for the parser beyond this. Less keeps Ctrl-C quick; more keeps the parser busy. */
const UNPARSED_BYTES = 128 * 1024;
/** The longest unfinished sequence that a replay carries over. */
const TAIL_BYTES = 4096;
/** The sandbox chooses this text, and every client is sent it. */
const MAX_CWD_MARK = 4096;

/** Private modes that the serializer leaves out, with their defaults: the cursor, and the mouse's encodings. */
const EXTRA_MODES = new Map([
  [25, true],
  [1006, false],
  [1016, false],
]);

/** Switches off mouse and focus reports, bracketed paste, a hidden cursor, application keys and colours. */
const RESET_MODES = '\x1b[?1000l\x1b[?1004l\x1b[?1006l\x1b[?2004l\x1b[?25h\x1b[?1l\x1b[0m';
const LEAVE_FULL_SCREEN = '\x1b[?1049l';

const UNFINISHED =
  // eslint-disable-next-line no-control-regex -- escape sequences are what it looks for
  /(?:\x1b[ -/]*|\x1b\[[ -?]*|\x1b[\]P^_X][^\x07\x1b]*\x1b?|[\xc2-\xdf]|[\xe0-\xef][\x80-\xbf]?|[\xf0-\xf4][\x80-\xbf]{0,2})$/;

export interface ScreenListeners {
  /** The program asked the terminal something, and this is the answer. */
  onAnswer: (data: string) => void;
  onPrompt: () => void;
  onCwd: (cwd: string) => void;
}

/** What a terminal shows, kept so that a window that comes later can show the same. */
export class Screen {
  private readonly terminal: Terminal;
  private readonly serializer = new SerializeAddon();
  private modes = new Map<number, boolean>();
  private scrollRegion = '';
  private unparsed = 0;
  private tail: Uint8Array = new Uint8Array();

  constructor({ columns, rows }: TerminalSize, listeners: ScreenListeners) {
    const terminal = new Terminal({
      cols: columns,
      rows,
      scrollback: SCROLLBACK_LINES,
      allowProposedApi: true,
      logLevel: 'off',
    });
    this.terminal = terminal;
    terminal.loadAddon(this.serializer);
    terminal.onData(listeners.onAnswer);
    terminal.onResize(() => (this.scrollRegion = ''));

    // Each of these only listens: returning false leaves the sequence to the terminal.
    const { parser } = terminal;
    parser.registerOscHandler(633, (data) => {
      if (data.startsWith('D')) listeners.onPrompt();
      if (data.startsWith(CWD_MARK)) listeners.onCwd(data.slice(CWD_MARK.length, MAX_CWD_MARK));
      return false;
    });
    parser.registerCsiHandler({ prefix: '?', final: 'h' }, (modes) => this.noteModes(modes, true));
    parser.registerCsiHandler({ prefix: '?', final: 'l' }, (modes) => this.noteModes(modes, false));
    parser.registerCsiHandler({ final: 'r' }, (margins) => {
      this.scrollRegion = margins.some(Boolean) ? `\x1b7\x1b[${margins.join(';')}r\x1b8` : '';
      return false;
    });
    parser.registerEscHandler({ final: 'c' }, () => {
      this.modes = new Map();
      this.scrollRegion = '';
      return false;
    });
  }

  /** Whether a full-screen program, such as an editor, has the screen. */
  get isFullScreen(): boolean {
    return this.terminal.buffer.active.type === 'alternate';
  }

  /** Settles when more may be written. */
  async write(data: Uint8Array): Promise<void> {
    this.tail = Buffer.concat([this.tail, data.subarray(-TAIL_BYTES)]).subarray(-TAIL_BYTES);
    this.unparsed += data.length;
    const parsed = new Promise<void>((resolve) =>
      this.terminal.write(data, () => {
        this.unparsed -= data.length;
        resolve();
      }),
    );
    if (this.unparsed > UNPARSED_BYTES) await parsed;
  }

  /** Undoes what a program that is gone had switched on. Returns the bytes that do the same for a viewer. */
  resetModes(): Buffer {
    const reset = Buffer.from((this.isFullScreen ? LEAVE_FULL_SCREEN : '') + RESET_MODES);
    void this.write(reset);
    return reset;
  }

  /** Takes effect after what has been written, which was laid out for the size before. */
  resize({ columns, rows }: TerminalSize): void {
    this.terminal.write('', () => this.terminal.resize(columns, rows));
  }

  /** Draws exactly what was written before this call, so that later output can follow it. It asks nothing. */
  replay(): Promise<Buffer> {
    const unfinished = UNFINISHED.exec(Buffer.from(this.tail).toString('latin1'))?.[0] ?? '';
    return new Promise((resolve) =>
      this.terminal.write('', () => {
        const modes = [...this.modes].map(([mode, on]) => `\x1b[?${mode}${on ? 'h' : 'l'}`).join('');
        const drawing = this.serializer.serialize() + this.scrollRegion + modes;
        resolve(Buffer.concat([Buffer.from(drawing), Buffer.from(unfinished, 'latin1')]));
      }),
    );
  }

  dispose(): void {
    this.terminal.write('', () => queueMicrotask(() => this.terminal.dispose()));
  }

  private noteModes(modes: (number | number[])[], on: boolean): false {
    for (const mode of modes.flat()) {
      if (EXTRA_MODES.get(mode) === on) this.modes.delete(mode);
      else if (EXTRA_MODES.has(mode)) this.modes.set(mode, on);
    }
    return false;
  }
}
