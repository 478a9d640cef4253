import { runDoctor } from '../../operations/doctor/doctor';
import { describeReport } from '../../operations/doctor/report';
import type { Invocation } from '../action';
import { print, printJson } from '../terminal';

export async function doctor({ connect, activity, options }: Invocation): Promise<boolean> {
  const report = await runDoctor(connect(), activity);
  if (options.json) printJson(report);
  else print(describeReport(report));
  return report.ok;
}
