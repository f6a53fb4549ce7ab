/** Makes untrusted text safe for one line of a terminal, a log or a label, by spelling out what would act. */
export function printable(text: string): string {
  return text.replace(
    /[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

export function count(amount: number, noun: string): string {
  return `${amount.toLocaleString('en')} ${noun}${amount === 1 ? '' : 's'}`;
}

/** As in "a, b and c". Intl.ListFormat would slow every command by loading its data. */
export function listed(words: readonly string[]): string {
  return words.length < 2 ? words.join('') : `${words.slice(0, -1).join(', ')} and ${words.at(-1)}`;
}

/** As in "a, b, c and 4 more". One more is named instead. `total` also counts those that `words` leaves out. */
export function listedBriefly(words: readonly string[], most = 5, total = words.length): string {
  const first = words.slice(0, total > most + 1 ? most : most + 1);
  const rest = total - first.length;
  return listed(rest > 0 ? [...first, `${rest.toLocaleString('en')} more`] : first);
}

/** A part of a URL as text. One that is not well escaped stays as it is. */
export function percentDecoded(part: string): string {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

export function megabytes(bytes: number): string {
  return `${Math.ceil(bytes / 2 ** 20).toLocaleString('en')} MB`;
}

/** As in "512 B" and "1.5 MB". */
export function byteSize(bytes: number): string {
  const power = Math.min(3, Math.floor(Math.log10(Math.max(bytes, 1)) / 3));
  const amount = bytes / 1000 ** power;
  return `${amount.toFixed(power > 0 && amount < 10 ? 1 : 0)} ${['B', 'kB', 'MB', 'GB'][power]}`;
}

export interface Transfer {
  done: number;
  total: number;
  /** An older service omits these. */
  bytes?: number;
  totalBytes?: number;
}

/** As in "12 of 340 files, 1.5 MB of 80 MB". */
export function describeTransfer({ done, total, bytes = 0, totalBytes }: Transfer): string {
  const files = `${done.toLocaleString('en')} of ${count(total, 'file')}`;
  return totalBytes ? `${files}, ${byteSize(Math.min(bytes, totalBytes))} of ${byteSize(totalBytes)}` : files;
}

/** A sandbox's name is the authority of a sandpiper:// URI, which has no letter case. */
export function isSameName(one: string, other: string): boolean {
  return one.toLowerCase() === other.toLowerCase();
}
