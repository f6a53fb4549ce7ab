/** Set by `SANDPIPER_THOROUGH=1`: every provider on every transport, at full sizes. */
export const THOROUGH = process.env.SANDPIPER_THOROUGH === '1';

/** A size, a count or a table of cases. */
export function scaled<T>(usual: T, thorough: T) {
  return THOROUGH ? thorough : usual;
}

/** For a feature that is written above the providers. A machine's turn takes several times as long. */
export const LOCAL_AND_V86 = scaled(['local'], ['local', 'v86']);
