import { isTerminalAnswer, MAX_UNREAD_ANSWERS } from '../../sandbox/terminal-answers';

/**
 * A Pseudoterminal cannot hold input back, and VS Code answers every query. So the answers to a program that
 * asks and never reads are dropped here. What was typed never is.
 */
export class InputBacklog {
  private unsentAnswers = 0;

  add(data: Uint8Array, send: (data: Uint8Array) => Promise<void> | void): void {
    if (!isTerminalAnswer(data)) return void send(data);
    if (this.unsentAnswers > MAX_UNREAD_ANSWERS) return;
    this.unsentAnswers += data.length;
    void Promise.resolve(send(data)).finally(() => (this.unsentAnswers -= data.length));
  }
}
