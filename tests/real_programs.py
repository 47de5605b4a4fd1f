"""Real programs, each driven by a shell script whose output depends on nothing but the program.

A script starts in an empty folder, but for `words`, a megabyte of text, and `split.c`. Servers
listen on a socket in that folder only. Many scripts end in a failure, to have a status to keep."""

from typing import NamedTuple


class Program(NamedTuple):
    needs: str  # commands
    script: str
    status: int = 0


WAIT_FOR_SOCKET = "for i in $(seq 3000); do [ -S socket ] && break; sleep 0.02; done"

PROGRAMS = {
    "gcc": Program(
        "gcc",
        """gcc -O2 -pthread split.c -o split && sha256sum split
        echo 'int f(' >bad.c; exec gcc -c bad.c""",
        1,
    ),
    "g++": Program(
        "g++",
        r"""printf '#include <stdexcept>\nint main() { try { throw std::range_error("x"); }
        catch (std::exception &) { return 7; } }' >throw.cpp
        g++ -O1 throw.cpp -o throw && sha256sum throw && exec ./throw""",
        7,
    ),
    "clang": Program("clang", "exec clang -O2 -S -o - split.c"),
    "gfortran": Program(
        "gfortran",
        r"""printf 'real(8) a(200,200)\na = 0.5\nprint *, sum(matmul(a, a))\nstop 4\nend\n' >m.f90
        gfortran -O2 m.f90 -o m && exec ./m""",
        4,
    ),
    "go": Program("gofmt", "seq -f 'var v%g=1' 20000 | sed '1i package p' | gofmt | sha256sum"),
    "bash": Program(
        "bash",
        r"""exec bash -c 'trap "echo caught" USR1; kill -USR1 $$; declare -A seen
        while read -r word; do ((seen[${word:0:1}]++)); done < <(head -n 20000 words)
        declare -p seen; coproc cat; echo back >&${COPROC[1]}; read -r -u ${COPROC[0]} line
        echo $line; ls /proc/self/fd; grep -E "^Sig(Blk|Ign)" /proc/self/status; umask; ulimit -a
        kill -TERM $$'""",
        128 + 15,
    ),
    "dash": Program(
        "dash",
        """exec dash -c 'i=0; while [ $i -lt 100 ]; do i=$(expr $i + 1); done; echo $i
        yes | head -n 1; (exit 3) & wait $!; echo $?; exec ./absent'""",
        127,
    ),
    "make": Program(
        "make",
        r"""printf 'all: $(addsuffix .sum,$(shell seq 30))\n' >Makefile
        printf '\t@cat $^\n\t@$(MAKE) -s none\n' >>Makefile
        printf '%%.sum:\n\t@head -n $*000 words | cksum >$@\n' >>Makefile
        exec make -j4""",
        2,
    ),
    "git": Program(
        "git",
        """export GIT_AUTHOR_DATE='@0 +0000' GIT_COMMITTER_DATE='@0 +0000' EMAIL=test@example.com
        export GIT_AUTHOR_NAME=test GIT_COMMITTER_NAME=test
        git init -q -b main a; cd a; split -l 5000 ../words; git add .; git commit -qm one
        sed -i s/ab/ba/ x*; git commit -qam two; git gc -q; git clone -q --no-local . ../b; cd ../b
        git fsck; git log --format=%H; exec git diff --stat --exit-code HEAD~""",
        1,
    ),
    "sqlite3": Program(
        "sqlite3",
        """exec sqlite3 db 'pragma journal_mode=wal' 'create table t(w)' '.import words t' \
        'create index i on t(w)' 'select substr(w, 1, 1), count(distinct w) from t group by 1' \
        'pragma integrity_check' 'select * from absent'""",
        1,
    ),
    "redis": Program(
        "redis-server redis-cli",
        f"""redis-server --port 0 --unixsocket socket --io-threads 2 --logfile log \
            --enable-debug-command local &
        {WAIT_FOR_SOCKET}
        head -n 30000 words | sed 's/^/SADD words /' | redis-cli -s socket --pipe
        redis-cli -s socket bgsave
        until redis-cli -s socket info | grep -q rdb_bgsave_in_progress:0; do sleep 0.02; done
        redis-cli -s socket info | grep rdb_last_bgsave_status
        redis-cli -s socket eval 'return #redis.call("smembers", "words")' 0
        redis-cli -s socket debug digest; redis-cli -s socket shutdown nosave; wait $!""",
    ),
    "nginx": Program(
        "nginx curl",
        f"""printf '%s_temp_path .;' client_body proxy fastcgi uwsgi scgi >paths
        echo "daemon off; pid pid; worker_processes 2; events {{}} http {{ include paths;
            access_log off; sendfile on; gzip on; gzip_types *;
            server {{ listen unix:$PWD/socket; root .; }} }}" >conf
        nginx -p "$PWD" -c conf -e stderr &
        {WAIT_FOR_SOCKET}
        get() {{ curl -sS --noproxy '*' --unix-socket socket "$@" | sha256sum; }}
        get 'http://localhost/words?[1-20]'; get --compressed 'http://localhost/words?[1-5]'
        kill -QUIT $!; wait $!""",
    ),
    "postgres": Program(
        "initdb postgres psql pg_isready",
        r"""initdb -N -U test -A trust data >/dev/null
        postgres -D data -F -h '' -k "$PWD" 2>log &
        for i in $(seq 3000); do pg_isready -q -h "$PWD" -U test && break; sleep 0.02; done
        psql -h "$PWD" -U test postgres -c 'create table t(w text)' -c '\copy t from words' \
            -c 'set parallel_setup_cost = 0; set min_parallel_table_scan_size = 0' \
            -c 'select left(w, 1), count(*) from t group by 1 order by 1' \
            -c 'set statement_timeout = 100' -c 'select pg_sleep(60)'
        kill -INT $!; wait $!""",
    ),
    "python": Program(
        "/usr/bin/python3",
        """exec /usr/bin/python3 -c 'import collections, json, multiprocessing, signal, sys, zlib
words = open("words").read().split()
with multiprocessing.Pool(2) as pool: print(sum(pool.map(len, words)))
print(zlib.crc32(json.dumps(collections.Counter(words)).encode()))
signal.signal(signal.SIGPROF, lambda *_: sys.exit(5)); signal.setitimer(signal.ITIMER_PROF, 0.05)
while True: pass'""",
        5,
    ),
    "java": Program(
        "java",
        """echo 'import java.nio.file.*; class Count { public static void main(String[] a) throws
        Exception { System.out.println(Files.lines(Path.of("words")).parallel().distinct().count());
        System.gc(); try { a = null; a.clone(); } catch (NullPointerException e) { System.exit(6); }
        } }' >Count.java; exec java Count.java""",
        6,
    ),
    "node": Program(
        "node",
        """exec node -e 'const words = fs.readFileSync("words", "utf8").split("\\n").sort()
        zlib.gzip(words.join(), (_, z) => { console.log(z.length); process.exitCode = 8 })'""",
        8,
    ),
    "perl": Program(
        "perl",
        r"""exec perl -ne '$n{$1}++ if /(.)\1/; END { print "$_ $n{$_}\n" for sort keys %n;
        fork or exit 3; wait; print $? >> 8, "\n"; $? = 9 }' words""",
        9,
    ),
    "gdb": Program(
        "gdb gcc",
        """echo 'int twice(int n) { return 2 * n; } int main(void) { return twice(5); }' >t.c
        gcc -g t.c -o t; gdb -q -nx -batch -ex 'break twice' -ex run -ex 'set var n = 6' -ex bt \
            -ex continue -ex 'print $_exitcode' t | grep -E '^(#0|[$])'""",
    ),
    "awk": Program("awk", "exec awk '{ n += length } END { print n; exit 10 }' words", 10),
    "sort": Program("sort", "sort --parallel=2 -S 200K -T . words words words | uniq -c | cksum"),
    "tar": Program(
        "tar gzip", "split -l 500 words; tar -czf all.tgz x*; rm x*; tar -xvf all.tgz; cksum x*"
    ),
    "xz": Program("xz", "xz -T2 --block-size=200K -k words; cksum words.xz; exec xz -t words", 1),
    "zstd": Program("zstd", "zstd -q -T2 -12 words; cksum words.zst; exec zstd -dc words.zst"),
    "openssl": Program(
        "openssl",
        "openssl enc -aes-256-cbc -pbkdf2 -nosalt -k key -iter 100000 -in words | openssl sha512",
    ),
}
