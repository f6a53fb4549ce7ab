// What Daytona's refusals mean for the user. None keeps its cause, which could hold the key.
import { SandpiperError } from '../../sandbox/errors';

export const KEY_VARIABLE = 'DAYTONA_API_KEY';

/** The proxy in front of a sandbox answers 400 or 401 when its own questions to the API fail. */
const FAILED_LOOKUP = /failed to get (sandbox public status|runner info)|Bearer token validation error/i;
/** Its answer for a sandbox that was deleted, as well as for a wrong key. Only the API can tell which. */
const NO_ENTRY = /Bearer token is invalid/i;

/** A request that did not succeed. Without a status, no answer came. */
export class Refusal extends SandpiperError {
  constructor(
    readonly status: number | undefined,
    readonly detail: string,
  ) {
    const { code, message, keyFor } = explain(status, detail);
    super(code, message, { keyFor });
  }

  /** It had no effect, and another try may succeed. */
  get neverArrived(): boolean {
    return this.status === 429 || FAILED_LOOKUP.test(this.detail);
  }

  /** Asking the API is the way on: it tells whether the sandbox runs, and whether the key is good. */
  get closesLink(): boolean {
    return this.isOutage || this.status === 401 || FAILED_LOOKUP.test(this.detail);
  }

  /** Nobody knows whether the request took effect. */
  get isOutage(): boolean {
    return this.status === undefined || this.status > 500;
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): error is Refusal {
  return error instanceof Refusal && statuses.some((status) => status === error.status);
}

function explain(
  status: number | undefined,
  detail: string,
): Pick<SandpiperError, 'code' | 'message' | 'keyFor'> {
  if (status === undefined || status >= 500) return outOfReach(detail);
  if (FAILED_LOOKUP.test(detail)) {
    return {
      code: 'unavailable',
      message: `Daytona's proxy could not look the sandbox up (${detail}). Try again in a moment.`,
    };
  }
  if (NO_ENTRY.test(detail)) {
    return {
      code: 'unavailable',
      message:
        "The sandbox was deleted at Daytona, or the API key may no longer enter it. Look in Daytona's dashboard.",
    };
  }
  if (status === 401) return wrongKey();
  if (status === 429) {
    return {
      code: 'unavailable',
      message: "Daytona's rate limit was reached. Wait a minute, then try again.",
    };
  }
  if (status === 402 || /quota|limit exceeded|credits|suspended/i.test(detail)) {
    return {
      code: 'failed',
      message: `Your Daytona organization is at its quota (${detail}). Destroy a sandbox, or check your limits in Daytona's dashboard.`,
    };
  }
  if (status === 403) {
    return {
      code: 'failed',
      message: `This Daytona API key is not allowed to do that (${detail}). Use one that may write and delete sandboxes.`,
    };
  }
  const option = /snapshot/i.test(detail) ? 'snapshot' : /region|target/i.test(detail) && 'target';
  if (option)
    return {
      code: 'usage',
      message: `Daytona cannot use this ${option} (${detail}). Check the ${option} option.`,
    };
  return { code: 'failed', message: `Daytona refused the request (${detail}).` };
}

function needsKey(problem: string): SandpiperError {
  const remedy = `Run "Sandpiper: Set API Key", or set ${KEY_VARIABLE} for the command line.`;
  return new SandpiperError('needs-key', `${problem} ${remedy}`, { keyFor: 'daytona' });
}

export function missingKey(): SandpiperError {
  return needsKey('Daytona needs an API key.');
}

export function wrongKey(): SandpiperError {
  return needsKey("Daytona does not accept this API key. Make a new one in Daytona's dashboard.");
}

export function outOfReach(detail: string): SandpiperError {
  const message = `Daytona is out of reach (${detail}). Check your connection and the apiUrl option, then try again.`;
  return new SandpiperError('unavailable', message);
}

export function deleted(): SandpiperError {
  const message = 'The sandbox was deleted at Daytona. Destroy it here to free its name, and boot a new one.';
  return new SandpiperError('not-found', message);
}

export function notRunning(detail: string): SandpiperError {
  const message = `The sandbox is not running at Daytona (${detail}). Resume it, or boot a new one.`;
  return new SandpiperError('unavailable', message);
}
