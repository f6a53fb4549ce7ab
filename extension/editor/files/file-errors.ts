import * as vscode from 'vscode';
import { FileError, hasCode, messageOf, type FileProblem } from '../../sandbox/errors';
import { plain } from '../plain-text';

const KINDS = {
  absent: 'FileNotFound',
  exists: 'FileExists',
  'not-folder': 'FileNotADirectory',
  'not-file': 'FileIsADirectory',
  denied: 'NoPermissions',
  'bad-name': 'NoPermissions',
  'no-links': 'NoPermissions',
  changed: undefined,
  'not-empty': undefined,
  full: undefined,
  busy: undefined,
  failed: undefined,
} as const satisfies Record<FileProblem, string | undefined>;

/** Only the sandbox's own word makes a `FileNotFound`: VS Code takes that for a deletion. */
export function fileSystemError(error: unknown): vscode.FileSystemError {
  const message = plain(messageOf(error));
  if (error instanceof FileError) {
    const kind = KINDS[error.problem];
    return kind ? vscode.FileSystemError[kind](message) : new vscode.FileSystemError(message);
  }
  return vscode.FileSystemError[hasCode(error, 'refused', 'usage') ? 'NoPermissions' : 'Unavailable'](
    message,
  );
}
