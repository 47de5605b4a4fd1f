// Code that has no file, and code that is freed so that other code takes its place.
using System;
using System.IO;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.Loader;

namespace Demo;

static class Churn {
    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Emit(string name) {
        var method = new DynamicMethod(name, typeof(void), []);
        ILGenerator code = method.GetILGenerator();
        code.Emit(OpCodes.Call, typeof(Words).GetMethod(nameof(Words.Spin)));
        code.Emit(OpCodes.Call, typeof(Words).GetMethod(nameof(Words.Spin)));
        code.Emit(OpCodes.Ret);
        var action = method.CreateDelegate<Action>();
        for (int i = 0; i < 5; i++)
            action();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void First() => Emit("MadeFirst");

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Second() => Emit("MadeSecond");

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void FromMemory() {
        var context = new AssemblyLoadContext(null, isCollectible: true);
        var image = new MemoryStream(File.ReadAllBytes(typeof(Churn).Assembly.Location));
        var spin = context.LoadFromStream(image).GetType("Demo.Words").GetMethod("Spin");
        for (int i = 0; i < 10; i++)
            spin.Invoke(null, null);
        context.Unload();
    }

    public static void Run() {
        foreach (Action part in new Action[] { First, Second, FromMemory, First, Second }) {
            part();
            for (int i = 0; i < 3; i++) {
                GC.Collect();
                GC.WaitForPendingFinalizers();
            }
        }
    }
}
