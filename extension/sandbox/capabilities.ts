export const CAPABILITIES = [
  'nativeSyncIn',
  'nativeSyncOut',
  'concurrentSync',
  'watch',
  'streamingOutput',
  'duplexCommands',
  'independentCommands',
  'persistentTerminals',
  'reconnect',
  'pause',
  'checkpoint',
  'templates',
  'ports',
  'network',
  'secrets',
  'git',
  'search',
  'agents',
] as const;

export type Capability = (typeof CAPABILITIES)[number];

export type Availability = { available: true } | { available: false; reason: string };

/** What the provider declares, less what the probe could not confirm, less what the user turned off. */
export type Capabilities = Readonly<Record<Capability, Availability>>;

export type Transport = 'native' | 'base64';
