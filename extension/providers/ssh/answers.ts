import pLimit from 'p-limit';
import type { ProviderContext } from '../../sandbox/provider';

export interface Prompt {
  /** The ssh process that asks. */
  asker: string;
  /** SSH_ASKPASS_PROMPT. */
  kind: string;
  text: string;
}

/** ssh starts a server's own questions with "(USER@HOST) ", so none of them can pass for the first of these. */
const LASTING = /^Enter passphrase for |^\S+'s password: $|^\(\S+\) Password: ?$/;
const YES_OR_NO = /^The authenticity of host |^Warning: the \S+ host key for /;

/** Puts ssh's questions about one host to the user. Passphrases and passwords are remembered, in memory only. */
export class Answers {
  private readonly inTurn = pLimit(1);
  private readonly known = new Map<string, { answer: string; askers: Set<string> }>();

  constructor(
    private readonly ask: ProviderContext['ask'],
    private readonly host: string,
  ) {}

  /** Undefined if the user declines, or if the asker has `gone` while it waited for its turn. */
  to({ asker, kind, text }: Prompt, gone: () => boolean): Promise<string | undefined> {
    return this.inTurn(async () => {
      const known = this.known.get(text);
      // One that asks the same again was given a wrong answer.
      if (known && !known.askers.has(asker)) {
        known.askers.add(asker);
        return known.answer;
      }
      this.known.delete(text);
      if (gone()) return undefined;
      const message = `SSH to ${this.host}: ${text.trim()}`;
      if (kind === 'confirm' || YES_OR_NO.test(text)) {
        const question = message.replace(/ \(yes\/no\S*\)\?$/, '?');
        return (await this.ask({ message: question, choices: ['yes', 'no'] })) === 'yes' ? 'yes' : undefined;
      }
      const answer = await this.ask({ message, secret: true });
      if (answer && LASTING.test(text)) this.known.set(text, { answer, askers: new Set([asker]) });
      return answer;
    });
  }

  forget(): void {
    this.known.clear();
  }
}
