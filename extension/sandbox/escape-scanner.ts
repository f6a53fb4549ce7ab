const ESC = 0x1b;
const BEL = 0x07;
const CAN = 0x18;
const SUB = 0x1a;
const DEL = 0x7f;
const COLON = 0x3a;
const SEMICOLON = 0x3b;
/** xterm.js drops this one wherever it stands. */
const BYTE_ORDER_MARK = 0xfeff;
/** As many as xterm.js keeps. */
const MAX_PARAMETERS = 32;
/** Longer than the name of any sequence. */
const MAX_NAME = 4;

/** What a character turned out to be. */
export type Token =
  | 'text'
  /** Part of an escape sequence that has not ended. */
  | 'inside'
  /** A control character, or the end of a string or of a broken sequence. */
  | 'boundary'
  /** The end of the sequence that `name` and `parameters` describe. */
  | 'command'
  /** The `;` after the number of an OSC string, which is the first of `parameters`. */
  | 'osc';

type State = 'ground' | 'escape' | 'csi' | 'osc-number' | 'osc' | 'string';

/** What ESC and one of these characters begin. The 8-bit forms are 0x40 higher. */
const INTRODUCERS: Record<string, State> = {
  '[': 'csi',
  ']': 'osc-number',
  P: 'string',
  X: 'string',
  '^': 'string',
  _: 'string',
};

/** Follows xterm.js's parser just far enough to know where its sequences begin and end, and which they are. */
export class EscapeScanner {
  state: State = 'ground';
  /** The sequence without its ESC and its parameters, such as `[?h` or `c`. */
  name = '';
  parameters = [0];
  private skipsDigits = false;

  next(code: number): Token {
    if (code === ESC) return this.begin('escape');
    if (code === CAN || code === SUB) return this.end('boundary');
    if (code >= 0x80 && code < 0xa0) return this.introduce(code - 0x40) ?? this.end('boundary');
    const isControl = code < 0x20 || code === DEL;
    if (this.state === 'ground') return isControl ? 'boundary' : 'text';
    if (code === BEL && (this.state === 'osc' || this.state === 'osc-number')) return this.end('boundary');
    if (isControl || code === BYTE_ORDER_MARK || this.state === 'osc' || this.state === 'string')
      return 'inside';
    if (this.state === 'osc-number') return this.continueOscNumber(code);
    if (code > DEL) return this.end('boundary');
    return this.state === 'csi' ? this.continueCsi(code) : this.continueEscape(code);
  }

  private introduce(code: number): Token | undefined {
    const state = INTRODUCERS[String.fromCharCode(code)];
    return state && this.begin(state);
  }

  private continueEscape(code: number): Token {
    const introduced = this.name === '' && this.introduce(code);
    if (introduced) return introduced;
    this.addToName(code);
    return code < 0x30 ? 'inside' : this.end('command');
  }

  private continueCsi(code: number): Token {
    if (isDigit(code)) {
      this.addDigit(code);
    } else if (code === COLON || code === SEMICOLON) {
      this.skipsDigits = code === COLON || this.parameters.length === MAX_PARAMETERS;
      if (!this.skipsDigits) this.parameters.push(0);
    } else {
      this.addToName(code);
    }
    return code < 0x40 ? 'inside' : this.end('command');
  }

  private continueOscNumber(code: number): Token {
    if (isDigit(code)) this.addDigit(code);
    else this.state = 'osc';
    return code === SEMICOLON ? 'osc' : 'inside';
  }

  private addDigit(code: number): void {
    const last = this.parameters.length - 1;
    if (!this.skipsDigits) this.parameters[last] = 10 * (this.parameters[last] ?? 0) + code - 0x30;
  }

  private addToName(code: number): void {
    if (this.name.length < MAX_NAME) this.name += String.fromCharCode(code);
  }

  private begin(state: State): Token {
    this.state = state;
    this.name = state === 'csi' ? '[' : '';
    this.parameters = [0];
    this.skipsDigits = false;
    return 'inside';
  }

  private end(token: Token): Token {
    this.state = 'ground';
    return token;
  }
}

function isDigit(code: number): boolean {
  return code >= 0x30 && code <= 0x39;
}
