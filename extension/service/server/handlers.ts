import type * as z from 'zod';

/** The service's side of a set of calls, any of which may be asynchronous. */
export type Handlers<Calls> = {
  [Name in keyof Calls]: Calls[Name] extends (...args: infer Args) => infer Result
    ? (...args: Args) => Result | Promise<Result>
    : never;
};

export type ArgumentSchemas<Calls> = {
  [Name in keyof Calls]: Calls[Name] extends (...args: infer Args) => unknown ? z.ZodType<Args> : never;
};
