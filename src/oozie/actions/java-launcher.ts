// A class file written byte by byte (JVM specification, chapter 4), so that running a Java action needs no compiler:
//
//   public class MrLauncher {
//     public static void main(String[] args) {
//       try { MAIN_CLASS.main(args); System.exit(0); }
//       catch (Throwable t) { t.printStackTrace(); /* print t to EXCEPTION_FILE */ System.exit(1); }
//     }
//   }
//
// As under Oozie, the action is over when `main` is, whatever threads it leaves, and an exception differs from exit(1).

export const LAUNCHER_CLASS = 'MrLauncher';
/** Relative to the working directory. */
export const EXCEPTION_FILE = '../exception';

/** The last version that needs no stack map frames. */
const JAVA_5 = 49;
const [PUBLIC, STATIC, SUPER] = [0x01, 0x08, 0x20];
const [UTF8, CLASS, STRING, METHOD, NAME_AND_TYPE] = [1, 7, 8, 10, 12];
const [ICONST_0, ICONST_1, LDC_W, ALOAD_0, ASTORE_0, DUP] = [0x03, 0x04, 0x13, 0x2a, 0x4b, 0x59];
const [RETURN, INVOKEVIRTUAL, INVOKESPECIAL, INVOKESTATIC, NEW] = [0xb1, 0xb6, 0xb7, 0xb8, 0xbb];
const MAIN_TYPE = '([Ljava/lang/String;)V';
const [THROWABLE, PRINT_STREAM] = ['java/lang/Throwable', 'java/io/PrintStream'];

type Bytes = (number | Bytes)[];

const flatten = (bytes: Bytes): number[] => bytes.flatMap((item) => (typeof item === 'number' ? item : flatten(item)));
const u2 = (value: number): Bytes => [value >> 8, value & 0xff];
const withLength = (bytes: Bytes): Bytes => [u2(0), u2(flatten(bytes).length), bytes];

export function launcherClass(mainClass: string): Buffer {
  const pool: Bytes[] = [];
  const constant = (...bytes: Bytes): Bytes => u2(pool.push(bytes));
  const utf8 = (text: string): Bytes => constant(UTF8, u2(Buffer.byteLength(text)), [...Buffer.from(text)]);
  const type = (name: string): Bytes => constant(CLASS, utf8(name));
  const string = (text: string): Bytes => constant(STRING, utf8(text));
  const method = (owner: string, name: string, descriptor: string): Bytes =>
    constant(METHOD, type(owner), constant(NAME_AND_TYPE, utf8(name), utf8(descriptor)));
  const exit = [INVOKESTATIC, method('java/lang/System', 'exit', '(I)V'), RETURN];

  const attempt = [ALOAD_0, INVOKESTATIC, method(mainClass.replaceAll('.', '/'), 'main', MAIN_TYPE), ICONST_0, exit];
  const handler = [
    [ASTORE_0, ALOAD_0, INVOKEVIRTUAL, method(THROWABLE, 'printStackTrace', '()V')],
    [NEW, type(PRINT_STREAM), DUP, LDC_W, string(EXCEPTION_FILE), LDC_W, string('UTF-8')],
    [INVOKESPECIAL, method(PRINT_STREAM, '<init>', '(Ljava/lang/String;Ljava/lang/String;)V')],
    [DUP, ALOAD_0, INVOKEVIRTUAL, method(PRINT_STREAM, 'print', '(Ljava/lang/Object;)V')],
    [INVOKEVIRTUAL, method(PRINT_STREAM, 'close', '()V'), ICONST_1, exit],
  ];
  const [none, one] = [u2(0), u2(1)];
  const [maxStack, maxLocals, handlerStart] = [u2(4), one, u2(flatten(attempt).length)];
  const exceptionTable = [one, u2(0), handlerStart, handlerStart, type(THROWABLE)];
  const code = [utf8('Code'), withLength([maxStack, maxLocals, withLength([attempt, handler]), exceptionTable, none])];
  const methods = [one, u2(PUBLIC | STATIC), utf8('main'), utf8(MAIN_TYPE), one, code];
  const [interfaces, fields, attributes] = [none, none, none];
  const body = [
    u2(PUBLIC | SUPER),
    type(LAUNCHER_CLASS),
    type('java/lang/Object'),
    interfaces,
    fields,
    methods,
    attributes,
  ];
  return Buffer.from(flatten([u2(0xcafe), u2(0xbabe), u2(0), u2(JAVA_5), u2(pool.length + 1), pool, body]));
}
