const ESC = 0x1b;
const BEL = 0x07;
const CAN = 0x18;
const SUB = 0x1a;
const DEL = 0x7f;

/** What a character turned out to be. */
export type Token =
  | 'text'
  /** Part of an escape sequence that has not ended. */
  | 'inside'
  /** A control character, or the end of a sequence. */
  | 'boundary'
  /** The end of `CSI 5 n`. */
  | 'status-query';

type State = 'ground' | 'escape' | 'intermediate' | 'csi' | 'osc' | 'string';

/** What ESC and one of these characters begin. The 8-bit forms are 0x40 higher. */
const INTRODUCERS: Record<string, State> = {
  '[': 'csi',
  ']': 'osc',
  P: 'string',
  X: 'string',
  '^': 'string',
  _: 'string',
};

/** Follows a terminal's parser just far enough to know where its sequences begin and end. */
export class EscapeScanner {
  private state: State = 'ground';
  private parameters = '';

  next(code: number): Token {
    if (code === ESC) return this.enter('escape');
    if (code === CAN || code === SUB) return this.enter('ground');
    if (code >= 0x80 && code < 0xa0) return this.introduce(code - 0x40);
    const control = code < 0x20 || code === DEL;
    switch (this.state) {
      case 'ground':
        return control ? 'boundary' : 'text';
      case 'osc':
        return code === BEL ? this.enter('ground') : 'inside';
      case 'string':
        return 'inside';
      case 'csi':
        return control ? 'inside' : this.continueCsi(code);
      case 'escape':
      case 'intermediate':
        if (control) return 'inside';
        if (code < 0x30) return this.enter('intermediate');
        return this.state === 'escape' ? this.introduce(code) : this.enter('ground');
    }
  }

  private introduce(code: number): Token {
    return this.enter(INTRODUCERS[String.fromCharCode(code)] ?? 'ground');
  }

  private continueCsi(code: number): Token {
    if (code < 0x40) {
      if (this.parameters.length < 64) this.parameters += String.fromCharCode(code);
      return 'inside';
    }
    const isQuery = String.fromCharCode(code) === 'n' && /^0*5([;:][\d;:]*)?$/.test(this.parameters);
    this.enter('ground');
    return isQuery ? 'status-query' : 'boundary';
  }

  private enter(state: State): Token {
    this.state = state;
    this.parameters = '';
    return state === 'ground' ? 'boundary' : 'inside';
  }
}
