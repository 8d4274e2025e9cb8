// Only this file includes Beast, which is slow to compile.

#include "studio/server.hpp"

#include <boost/asio/ip/tcp.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <chrono>
#include <optional>
#include <random>
#include <thread>

#include "core/fail.hpp"

namespace pliant::studio {
namespace {

namespace http = boost::beast::http;
using Tcp = boost::asio::ip::tcp;
using Message = http::request<http::string_body>;

std::string_view view_of(boost::beast::string_view text) { return {text.data(), text.size()}; }

std::string new_token() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
}

/// It takes as long wherever they differ.
bool starts_with_secret(std::string_view text, std::string_view secret) {
  int difference = text.size() < secret.size() ? 1 : 0;
  for (std::size_t i = 0; i < std::min(text.size(), secret.size()); ++i) difference |= text[i] ^ secret[i];
  return difference == 0;
}

/// With any port, as a tunnel may end on another.
bool is_loopback(std::string_view host) {
  const std::size_t colon = host.find_last_not_of("0123456789");
  if (colon != std::string_view::npos && host[colon] == ':') host = host.substr(0, colon);
  return host == "127.0.0.1" || host == "localhost" || host == "[::1]";
}

std::optional<Reply> refusal_of(const Message& request, std::string_view prefix) {
  const auto refused = [](unsigned status, const char* why) { return Reply{.status = status, .body = why}; };
  const std::string host(view_of(request[http::field::host]));
  if (request.count(http::field::host) != 1 || !is_loopback(host)) {
    return refused(403, "The studio answers only to 127.0.0.1 and localhost.");
  }
  if (request.count(http::field::origin) > 0 && view_of(request[http::field::origin]) != "http://" + host) {
    return refused(403, "The studio answers only its own page.");
  }
  if (!starts_with_secret(view_of(request.target()), prefix)) {
    return refused(403, "Use the whole address that pliant studio printed.");
  }
  if (request.method() != http::verb::get && request.method() != http::verb::post) {
    return refused(405, "The studio takes GET and POST.");
  }
  return std::nullopt;
}

bool send(Tcp::socket& socket, Reply reply, bool keep_alive) {
  http::response<http::string_body> response;
  response.result(reply.status);
  response.set(http::field::content_type, std::string(reply.type));
  response.set(http::field::cache_control, "no-store");
  response.set("Content-Security-Policy", "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'");
  response.set("Referrer-Policy", "same-origin");
  response.set("X-Content-Type-Options", "nosniff");
  response.keep_alive(keep_alive);
  response.body() = std::move(reply.body);
  response.prepare_payload();
  boost::system::error_code error;
  http::write(socket, response, error);
  return keep_alive && !error;
}

/// Passes over what a refused client is still sending, which would otherwise not get to read why.
void drain(Tcp::socket& socket) {
  boost::system::error_code error;
  socket.shutdown(Tcp::socket::shutdown_send, error);  // NOLINT(bugprone-unused-return-value)
  std::array<char, 1U << 14U> scrap{};
  for (std::size_t passed = 0; !error && passed < 64 * kMostRequestBytes;) {
    passed += socket.read_some(boost::asio::buffer(scrap), error);
  }
}

void converse(Tcp::socket socket, std::string_view prefix, const Server::Handler& handler) {
  socket.set_option(Tcp::no_delay(true));
  boost::beast::flat_buffer buffer(kMostRequestBytes);
  for (bool open = true; open;) {
    http::request_parser<http::string_body> parser;
    parser.body_limit(kMostRequestBytes);
    boost::system::error_code error;
    http::read_header(socket, buffer, parser, error);
    std::optional<Reply> refusal = error ? std::nullopt : refusal_of(parser.get(), prefix);
    if (!error && !refusal) http::read(socket, buffer, parser, error);
    if (error == http::error::end_of_stream) return;
    if (error == http::error::body_limit) {
      refusal = {.status = 413,
                 .body = fmt::format("A request is past the limit of {} bytes.", kMostRequestBytes)};
    } else if (error) {
      refusal = {.status = 400, .body = error.message()};
    }
    if (refusal) {
      send(socket, std::move(*refusal), false);
      return drain(socket);
    }
    const Message& request = parser.get();
    const std::string_view name = view_of(request.target()).substr(prefix.size());
    open =
        send(socket,
             handler({request.method() == http::verb::post, name.substr(0, name.find('?')), request.body()}),
             request.keep_alive());
  }
}

}  // namespace

struct Server::State {
  std::string prefix = '/' + new_token() + '/';
  boost::asio::io_context context;
  std::optional<Tcp::acceptor> acceptor;
};

Server::Server(int port) : state_(std::make_unique<State>()) {
  try {
    state_->acceptor.emplace(state_->context, Tcp::endpoint(boost::asio::ip::address_v4::loopback(),
                                                            static_cast<std::uint16_t>(port)));
  } catch (const boost::system::system_error& error) {
    fail("port {}: {}; --port 0 takes a free one", port, error.code().message());
  }
  ::fcntl(state_->acceptor->native_handle(), F_SETFD, FD_CLOEXEC);
}

Server::~Server() = default;

std::string Server::address() const {
  return fmt::format("http://127.0.0.1:{}{}", state_->acceptor->local_endpoint().port(), state_->prefix);
}

void Server::serve(const Handler& handler) {
  const auto guarded = [&](Tcp::socket socket) {
    try {
      converse(std::move(socket), state_->prefix, handler);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): it loses only its own connection.
    }
  };
  while (true) {
    try {
      std::thread(guarded, state_->acceptor->accept()).detach();
    } catch (const std::exception&) {
      // It is out of threads or descriptors, until some client leaves.
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
    }
  }
}

}  // namespace pliant::studio
