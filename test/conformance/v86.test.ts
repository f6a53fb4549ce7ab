import { createV86Provider } from '../../extension/providers/v86/provider';
import { V86_CAPABILITIES } from '../support/v86';
import { describeConformance } from './suite';

describeConformance('v86 in the background', {
  capabilities: V86_CAPABILITIES,
  isolated: true,
  setup: (context) => ({ provider: createV86Provider(context) }),
});
