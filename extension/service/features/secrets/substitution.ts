/** For the header values of one request and its answer, which are bytes read as Latin-1. */
export interface Substitution {
  /** Puts values in the place of placeholders. Throws if one cannot be had. */
  reveal: (header: string) => string;
  /** Undoes that, for a server that echoes a header. */
  conceal: (header: string) => string;
}

export interface Swap {
  placeholder: string;
  value: () => string;
}

const BASIC = /^(Basic +)([A-Za-z\d+/]+=*)$/i;

export function substitutionOf(swaps: readonly Swap[]): Substitution {
  const sent = new Map<string, string>();

  function fill(text: string): string {
    for (const swap of swaps.filter(({ placeholder }) => text.includes(placeholder))) {
      const value = Buffer.from(swap.value()).toString('latin1');
      sent.set(value, swap.placeholder);
      text = text.split(swap.placeholder).join(value);
    }
    return text;
  }

  return {
    reveal(header) {
      const [, scheme, token] = BASIC.exec(header) ?? [];
      if (!token) return fill(header);
      const login = Buffer.from(token, 'base64').toString('latin1');
      const filled = fill(login);
      if (filled === login) return header;
      const revealed = Buffer.from(filled, 'latin1').toString('base64');
      sent.set(revealed, token);
      return `${scheme}${revealed}`;
    },
    conceal: (header) => [...sent].reduce((text, [value, stand]) => text.split(value).join(stand), header),
  };
}
