// What a terminal may be asked to do, and roughly what that costs it. Both follow xterm.js's InputHandler.
import { EscapeScanner } from './escape-scanner';

/** xterm.js repeats its work as often as these say, however small the screen is. No screen needs more. */
const MAX_LINES_OR_TABS = 1000;
const MAX_REPEATED_CHARACTERS = 65_535;
/** On one cell. Unicode's Stream-Safe Text Format allows as many. */
const MAX_COMBINING_MARKS = 30;
/** Enough for a title, a URL or a whole palette. */
const MAX_OSC_LENGTH = 16 * 1024;
/** The clipboard and images, which are long in ordinary use, and which xterm.js limits itself. */
const BULK_OSC = [52, 1337];
/** Hyperlinks and command marks. VS Code keeps a marker for each, and visits them all whenever it scrolls. */
const MARKER_OSC = [8, 133, 633];
const MAX_MARKERS_PER_LINE = 2048;

/** Costs are in characters of plain text that take as long. */
const LINE_COST = 64;
const SCREEN_COST = 64 * LINE_COST;
const WHOLE_SCREEN = new Set(['c', '#8', '[J', '[?J', '[ @', '[ A', "['}", "['~"]);
const ALTERNATE_SCREEN = [47, 1047, 1049];
const AUTOWRAP = 7;

const LINE_FEED = 0x0a;
const CANCEL = '\x18';
const ZERO_WIDTH = /[\p{M}\p{Cf}\u1160-\u11ff\ud7b0-\ud7ff]/u;

/** Judges a terminal's output one character at a time. */
export class SequenceLimits {
  /** What the sequences so far cost, beyond their length. The caller resets it. */
  cost = 0;

  private readonly scanner = new EscapeScanner();
  private combiningMarks = 0;
  private markers = 0;
  private oscRoom = Infinity;
  private lastPrinted = 0;
  private wraps = true;

  /** Whether the next character may be dropped, so that no part of it can be passed on early. */
  get mayDrop(): boolean {
    return this.scanner.state === 'osc' ? this.oscRoom <= 0 : this.combiningMarks >= MAX_COMBINING_MARKS;
  }

  get isBetweenSequences(): boolean {
    return this.scanner.state === 'ground';
  }

  /** Returns what must be sent instead of this character, if anything. */
  next(code: number): string | undefined {
    const token = this.scanner.next(code);
    if (token === 'command') return this.limitCommand();
    if (token === 'osc') return this.beginOsc();
    if (this.scanner.state === 'osc') return this.continueOsc();
    this.oscRoom = Infinity;
    // In a string too, because xterm.js leaves some strings at the first character that is not ASCII.
    if (isZeroWidth(code)) {
      if (++this.combiningMarks <= MAX_COMBINING_MARKS) return undefined;
      // If it broke off a sequence, something else now has to.
      return token === 'boundary' ? CANCEL : '';
    }
    if (token === 'text' || mayBeWide(code)) this.lastPrinted = code;
    if (token === 'text' || (token === 'boundary' && code < 0x20)) this.combiningMarks = 0;
    if (token === 'boundary' && code === LINE_FEED) this.markers = 0;
    return undefined;
  }

  /** Some terminals skip bytes that are not UTF-8, and others end the sequence. Returns what makes all end it. */
  afterInvalidBytes(): string {
    const { state } = this.scanner;
    if (state !== 'escape' && state !== 'csi' && state !== 'osc-number') return '';
    this.next(CANCEL.charCodeAt(0));
    return CANCEL;
  }

  private limitCommand(): string | undefined {
    const { name, parameters } = this.scanner;
    switch (name) {
      case '[S':
      case '[T':
      case '[L':
      case '[M':
        return this.limitCount(MAX_LINES_OR_TABS, LINE_COST);
      case '[I':
      case '[Z':
        return this.limitCount(MAX_LINES_OR_TABS, 1);
      case '[b': {
        // A wide character may not have fitted. xterm.js then repeats another cell, which can pile up its marks.
        if (!this.wraps && mayBeWide(this.lastPrinted)) return CANCEL;
        const length = 1 + Math.min(this.combiningMarks, MAX_COMBINING_MARKS);
        return this.limitCount(Math.floor(MAX_REPEATED_CHARACTERS / length), length);
      }
      case '[?h':
      case '[?l':
        if (parameters.includes(AUTOWRAP)) this.wraps = name === '[?h';
        if (parameters.some((mode) => ALTERNATE_SCREEN.includes(mode))) this.cost += SCREEN_COST;
        return undefined;
      default:
        if (WHOLE_SCREEN.has(name)) this.cost += SCREEN_COST;
        return undefined;
    }
  }

  /** All but the last character has been passed on already. A new ESC makes the terminal forget that. */
  private limitCount(limit: number, costOfOne: number): string | undefined {
    const count = this.scanner.parameters[0] || 1;
    this.cost += Math.min(count, limit) * costOfOne;
    return count > limit ? `\x1b[${limit}${this.scanner.name.slice(1)}` : undefined;
  }

  private beginOsc(): string | undefined {
    const number = this.scanner.parameters[0] ?? 0;
    this.oscRoom = BULK_OSC.includes(number) ? Infinity : MAX_OSC_LENGTH;
    if (!MARKER_OSC.includes(number)) return undefined;
    this.cost += LINE_COST;
    if (++this.markers <= MAX_MARKERS_PER_LINE) return undefined;
    this.oscRoom = 0;
    return this.continueOsc();
  }

  /** A string that is too long becomes an empty one with no number, which its own terminator then ends. */
  private continueOsc(): string | undefined {
    if (--this.oscRoom >= 0) return undefined;
    return this.oscRoom === -1 ? `${CANCEL}\x1b]` : '';
  }
}

function isBoxDrawing(code: number): boolean {
  return code >= 0x2500 && code < 0x25a0;
}

function mayBeWide(code: number): boolean {
  return code >= 0x1100 && !isBoxDrawing(code);
}

function isZeroWidth(code: number): boolean {
  if (code < 0xad || isBoxDrawing(code) || (code >= 0x3400 && code < 0xa000)) return false;
  return ZERO_WIDTH.test(String.fromCodePoint(code));
}
