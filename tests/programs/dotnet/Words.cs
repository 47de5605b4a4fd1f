// What makes names hard: the framework, generics, lambdas, iterators, async and emitted methods.
using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Linq;
using System.Linq.Expressions;
using System.Runtime.CompilerServices;
using System.Threading.Tasks;

namespace Demo;

class Box<T> {
    public class Lid {
        [MethodImpl(MethodImplOptions.NoInlining)]
        public static void Open<U>(T item, List<U[]> others, ref int count) => Words.Spin();
    }
}

static class Words {
    static long sink;

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Spin() {
        for (int i = 0; i < 1_000_000; i++)
            sink = sink * 31 % 1000003 + i;
    }

    static void Count() {
        var counts = new Dictionary<string, int>();
        foreach (string word in Enumerable.Range(0, 10_000).Select(i => $"w{i * 7919 % 3001}"))
            counts[word.ToUpperInvariant()] = counts.GetValueOrDefault(word) + 1;
        sink += string.Join(",", counts.Keys.OrderBy(word => word, StringComparer.Ordinal)).Length;
    }

    static IEnumerable<int> Yield() {
        Spin();
        yield return 1;
    }

    static async Task Later() {
        await Task.Yield();
        Spin();
    }

    static void Cleans() {
        try {
            throw new InvalidOperationException();
        } catch (InvalidOperationException) {
            Spin();
        } finally {
            Spin();
        }
    }

    static void Main(string[] args) {
        [MethodImpl(MethodImplOptions.NoInlining)]
        static void Local() => Spin();
        Action lambda = [MethodImpl(MethodImplOptions.NoInlining)]() => Spin();
        var call = Expression.Call(typeof(Words).GetMethod(nameof(Spin)));
        var emitted =
            Expression.Lambda<Action>(Expression.Block(call, call), "Emitted", []).Compile();
        for (int round = int.Parse(args[0]); round > 0; round--) {
            Count();
            Box<string>.Lid.Open<int>("", null, ref round);
            Box<long>.Lid.Open<string>(0, null, ref round);
            sink += Yield().Sum();
            Later().Wait();
            Cleans();
            Local();
            lambda();
            emitted();
        }
        Churn.Run();
        Console.WriteLine(sink);
    }
}
