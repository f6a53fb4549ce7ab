import * as vscode from 'vscode';
import { cancelled, hasCode, messageOf } from '../../sandbox/errors';
import { plain } from '../plain-text';

export interface CheckedInput {
  title: string;
  prompt?: string;
  value?: string;
  /** Runs on Enter. If it throws `usage`, the box stays open with that message. */
  check: (text: string) => unknown;
}

/** Returns the trimmed text. An empty one cancels. */
export function askChecked({ title, prompt = '', value = '', check }: CheckedInput): Promise<string> {
  const box = Object.assign(vscode.window.createInputBox(), {
    title: plain(title),
    prompt: plain(prompt),
    value,
    // People leave the box to look up what it asks for.
    ignoreFocusOut: true,
  });
  return new Promise<string>((resolve, reject) => {
    async function accept(text: string) {
      if (text === '') throw cancelled();
      await check(text);
      resolve(text);
    }
    box.onDidChangeValue(() => (box.validationMessage = undefined));
    box.onDidHide(() => reject(cancelled()));
    box.onDidAccept(() =>
      accept(box.value.trim()).catch((error: Error) => {
        if (hasCode(error, 'usage')) box.validationMessage = plain(messageOf(error));
        else reject(error);
      }),
    );
    box.show();
  }).finally(() => box.dispose());
}
