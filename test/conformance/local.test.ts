import { createLocalProvider } from '../../extension/providers/local/provider';
import { THOROUGH } from '../support/thorough';
import { describeConformance } from './suite';

const capabilities = [
  'nativeSyncIn',
  'nativeSyncOut',
  'concurrentSync',
  'watch',
  'streamingOutput',
  'duplexCommands',
  'independentCommands',
  'persistentTerminals',
  'reconnect',
  'templates',
  'ports',
] as const;

describeConformance('local, isolated', {
  capabilities: [...capabilities, 'network', 'secrets'],
  isolated: true,
  watched: true,
  screen: 'present',
  setup: (context) => ({ provider: createLocalProvider(context) }),
});

describeConformance('local, not isolated', {
  capabilities,
  isolated: false,
  sameFiles: true,
  screen: THOROUGH && 'present',
  setup: (context) => ({ provider: createLocalProvider(context), options: { isolate: false } }),
});
