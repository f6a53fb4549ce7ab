import { StringDecoder } from 'node:string_decoder';
import { SerializeAddon } from '@xterm/addon-serialize';
import { Terminal } from '@xterm/headless';
import type { TerminalSize } from '../../../sandbox/process';
import { CWD_MARK } from './shell-integration';

/** As many as VS Code keeps by default, and as many again. */
const SCROLLBACK_LINES = 2000;
/** The longest unfinished sequence that a replay carries over. */
const TAIL_BYTES = 4096;
/** The sandbox chooses this text, and every client is sent it. */
const MAX_CWD_MARK = 4096;
/** A replay is sent in one message, and stored. One with more characters than this leaves out the scrollback. */
const MAX_DRAWING = 16 * 1024 * 1024;
const HYPERLINK = 8;
const SHOW_CURSOR = 25;
const CANCEL = '\x18';

/** Private modes that the serializer leaves out, with their defaults: the cursor, and the mouse's encodings. */
const EXTRA_MODES = new Map([
  [SHOW_CURSOR, true],
  [1006, false],
  [1016, false],
]);

/** An ESC ends a string at once, so a replay that had both would ask the string's question again. */
const UNFINISHED =
  // eslint-disable-next-line no-control-regex -- escape sequences are what it looks for
  /(?:\x1b[ -/]*|\x1b\[[ -?]*|\x1b[\]P^_X](?:(?!\xc2[\x80-\x9f])[^\x07\x18\x1a\x1b])*|[\xc2-\xdf]|[\xe0-\xef][\x80-\xbf]?|[\xf0-\xf4][\x80-\xbf]{0,2})$/;

/** What some output did, besides drawing. */
export interface Effects {
  /** The program asked the terminal something, and these are the answers. */
  answers: string;
  prompted: boolean;
  cwd?: string;
}

/** The public `write` parses on a timer, where an error cannot be caught, and stops the terminal for good. */
interface WithParser {
  _core: { _inputHandler: { parse(text: string): void } };
}

/** A terminal emulator with no display. Each call blocks until it is done. */
export class ScreenModel {
  private readonly terminal: Terminal;
  private readonly serializer = new SerializeAddon();
  /** Like the editor, and unlike xterm.js's own decoder, it shows bytes that are not UTF-8 as U+FFFD. */
  private readonly decoder = new StringDecoder();
  private modes = new Map<number, boolean>();
  private scrollRegion = '';
  private tail: Uint8Array = new Uint8Array();
  private effects: Effects = { answers: '', prompted: false };

  constructor({ columns, rows }: TerminalSize) {
    const terminal = new Terminal({
      cols: columns,
      rows,
      scrollback: SCROLLBACK_LINES,
      allowProposedApi: true,
      logLevel: 'off',
    });
    this.terminal = terminal;
    terminal.loadAddon(this.serializer);
    terminal.onData((answer) => (this.effects.answers += answer));
    terminal.onResize(() => (this.scrollRegion = ''));

    const { parser } = terminal;
    // A replay has no links, so keeping them would only take memory.
    parser.registerOscHandler(HYPERLINK, () => true);
    // Each of these only listens: returning false leaves the sequence to the terminal.
    parser.registerOscHandler(633, (data) => {
      if (data.startsWith('D')) this.effects.prompted = true;
      if (data.startsWith(CWD_MARK)) this.effects.cwd = data.slice(CWD_MARK.length, MAX_CWD_MARK);
      return false;
    });
    parser.registerCsiHandler({ prefix: '?', final: 'h' }, (modes) => this.noteModes(modes, true));
    parser.registerCsiHandler({ prefix: '?', final: 'l' }, (modes) => this.noteModes(modes, false));
    parser.registerCsiHandler({ final: 'r' }, (margins) => {
      this.scrollRegion = margins.some(Boolean) ? `\x1b7\x1b[${margins.join(';')}r\x1b8` : '';
      return false;
    });
    // A soft reset, as from `tput init`, leaves the mouse's encoding as it is.
    parser.registerCsiHandler({ intermediates: '!', final: 'p' }, () => {
      this.scrollRegion = '';
      return this.noteModes([SHOW_CURSOR], true);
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

  write(data: Uint8Array): Effects {
    this.tail = Buffer.concat([this.tail, data.subarray(-TAIL_BYTES)]).subarray(-TAIL_BYTES);
    this.effects = { answers: '', prompted: false };
    const parser = (this.terminal as unknown as WithParser)._core._inputHandler;
    try {
      parser.parse(this.decoder.write(data));
    } catch {
      // xterm.js throws on `CSI 1 J` in the last cell, for one. The rest of this piece is then not drawn.
      parser.parse(CANCEL);
    }
    return this.effects;
  }

  resize({ columns, rows }: TerminalSize): void {
    this.terminal.resize(columns, rows);
  }

  /** Draws exactly what was written, so that later output can follow it. It asks nothing. */
  replay(): Uint8Array {
    const unfinished = UNFINISHED.exec(Buffer.from(this.tail).toString('latin1'))?.[0] ?? '';
    const modes = [...this.modes].map(([mode, on]) => `\x1b[?${mode}${on ? 'h' : 'l'}`).join('');
    let drawing = this.serializer.serialize();
    if (drawing.length > MAX_DRAWING) drawing = this.serializer.serialize({ scrollback: 0 });
    return Buffer.concat([
      Buffer.from(drawing + this.scrollRegion + modes),
      Buffer.from(unfinished, 'latin1'),
    ]);
  }

  private noteModes(modes: (number | number[])[], on: boolean): false {
    for (const mode of modes.flat()) {
      if (EXTRA_MODES.get(mode) === on) this.modes.delete(mode);
      else if (EXTRA_MODES.has(mode)) this.modes.set(mode, on);
    }
    return false;
  }
}
