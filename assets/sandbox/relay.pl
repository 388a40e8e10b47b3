# usage: relay.pl SOCKET PORT...
# Listens on ports of a sandbox's own loopback and hands each connection, led by its port number, to jidoka's socket.
# It returns as soon as it listens. It is Perl with no modules, and so with Linux's own constants, because that starts
# in a millisecond where Node takes forty.
my ($AF_UNIX, $AF_INET, $AF_INET6, $SOCK_STREAM, $IPPROTO_TCP, $TCP_NODELAY) = (1, 2, 10, 1, 6, 1);
my ($SHUT_WR, $SHUT_RDWR) = (1, 2);
my ($path, @ports) = @ARGV;
my @listeners;

sub listen_on {
  my ($family, $port, $address) = @_;
  socket(my $listener, $family, $SOCK_STREAM, 0) or return;
  bind($listener, pack("S n", $family, $port) . $address) and listen($listener, 1024) or return;
  push @listeners, [$listener, $port];
}

sub copy {
  my ($from, $to) = @_;
  while (my $left = sysread($from, my $chunk, 65536)) {
    while ($left) {
      $left -= syswrite($to, $chunk, $left, -$left) || return shutdown($from, $SHUT_RDWR);
    }
  }
  shutdown($to, $SHUT_WR);
}

sub relay {
  my ($client, $port) = @_;
  setsockopt($client, $IPPROTO_TCP, $TCP_NODELAY, 1);
  socket(my $jidoka, $AF_UNIX, $SOCK_STREAM, 0) or return;
  connect($jidoka, pack("S Z*", $AF_UNIX, $path)) and syswrite($jidoka, pack("n", $port)) or return;
  my $twin = fork // return;
  $twin ? copy($client, $jidoka) : copy($jidoka, $client);
}

for my $port (@ports) {
  listen_on($AF_INET, $port, pack("C4 x8", 127, 0, 0, 1)) or die "cannot listen on localhost:$port inside it: $!\n";
  listen_on($AF_INET6, $port, pack("x4 x15 C x4", 1));
}
exit if fork // die "cannot start the relay: $!\n";

setpgrp;
open STDIN, "<", "/dev/null";
open STDOUT, ">", "/dev/null";
open STDERR, ">", "/dev/null";
$SIG{CHLD} = $SIG{PIPE} = "IGNORE";
my $watched = "";
vec($watched, fileno $_->[0], 1) = 1 for @listeners;
while (1) {
  select(my $ready = $watched, undef, undef, undef) > 0 or next;
  for (grep { vec($ready, fileno $_->[0], 1) } @listeners) {
    accept(my $client, $_->[0]) or next;
    next if fork // 1;
    relay($client, $_->[1]);
    exit;
  }
}
