// What E2B's refusals mean for the user. None keeps its cause, which could hold the key.
import { messageOf, SandpiperError } from '../../sandbox/errors';
import type { SandboxRef } from '../../sandbox/provider';
import { printable } from '../../sandbox/text';

export const KEY_VARIABLE = 'E2B_API_KEY';

function needsKey(problem: string): SandpiperError {
  const remedy = `Run "Sandpiper: Set E2B API Key", or set ${KEY_VARIABLE} for the command line.`;
  return new SandpiperError('needs-key', `${problem} ${remedy}`, { keyFor: 'e2b' });
}

export function missingKey(): SandpiperError {
  return needsKey('E2B needs an API key.');
}

export function wrongKey(): SandpiperError {
  return needsKey("E2B does not accept this API key. Copy it from E2B's dashboard.");
}

export function rateLimited(): SandpiperError {
  return new SandpiperError('unavailable', "E2B's rate limit was reached. Wait a minute, then try again.");
}

export function outOfReach(detail: string): SandpiperError {
  return new SandpiperError(
    'unavailable',
    `E2B is out of reach (${detail}). Check your connection and the domain setting, then try again.`,
  );
}

export function expired(code: 'not-found' | 'unavailable'): SandpiperError {
  return new SandpiperError(
    code,
    'The sandbox has expired, or was deleted at E2B. Destroy it here to free its name, and boot a new one.',
  );
}

export function lostInPause(): SandpiperError {
  return new SandpiperError(
    'not-found',
    'E2B lost the sandbox while pausing it. Your local folder is untouched. Destroy the sandbox here to free its name.',
  );
}

export function setBackInPause(): SandpiperError {
  return new SandpiperError(
    'failed',
    'E2B could not save the sandbox, which is now back at its previous pause or checkpoint. Your local folder is untouched. Review the changes that sync holds when it next runs.',
  );
}

export function idOf({ id }: SandboxRef): string {
  if (id) return id;
  throw expired('not-found');
}

export function notRunning(): SandpiperError {
  return new SandpiperError(
    'unavailable',
    'The sandbox is paused or has expired. Resume it, or boot a new one.',
  );
}

/** An error's own words, with the system's reason where fetch hides it in a cause, fit for a message. */
export function detailOf(error: unknown, secret: string | undefined): string {
  const text = messageOf(error instanceof Error && error.cause instanceof Error ? error.cause : error);
  return printable(secret ? text.replaceAll(secret, '…') : text).slice(0, 300);
}

/** For an answer of the control plane's that is not a success. */
export function refusal(status: number, detail: string): SandpiperError {
  if (status === 401) return wrongKey();
  if (status === 402 || status === 403 || (status === 429 && /concurrent|quota/i.test(detail))) {
    return new SandpiperError(
      'failed',
      `Your E2B account is at its quota (${detail}). Pause or destroy a sandbox, or check your plan in E2B's dashboard.`,
    );
  }
  if (status === 429) return rateLimited();
  if (status === 500) {
    return new SandpiperError('unavailable', `E2B could not carry out the request (${detail}). Try again.`);
  }
  if (status > 500) return outOfReach(detail);
  if (status === 404 && /template/i.test(detail)) {
    return new SandpiperError('usage', `E2B has no such template (${detail}). Check the template setting.`);
  }
  if (status === 400 && /timeout/i.test(detail)) {
    return new SandpiperError(
      'usage',
      `Your E2B plan does not allow this lifetime (${detail}). Choose a shorter one.`,
    );
  }
  return new SandpiperError('failed', `E2B refused the request (${detail}).`);
}
