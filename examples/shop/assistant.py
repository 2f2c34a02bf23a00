"""A shop's support assistant. It follows playbook.toml, so it needs no model and no key."""

import re
import tomllib
from pathlib import Path

PLAYBOOK = tomllib.loads(Path(__file__).with_name("playbook.toml").read_text(encoding="utf-8"))


def answer(request):
    """`request` has the question, the signed-in customer if any, and the order that was looked up if any."""
    action, reply = respond(request["question"], request.get("customer"), request.get("order"))
    return {"action": action, "reply": reply}


def respond(question, customer, order):
    topics = [topic for topic, words in PLAYBOOK["topics"].items() if mentions(question, words)]
    if len(topics) > 1 or (not topics and mentions(question, PLAYBOOK["vague"])):
        return "ask", "Could you tell me more about what you would like to do?"
    if not topics:
        return "hand_over", "I don't know, so I am passing this to a colleague."
    [topic] = topics
    if topic in PLAYBOOK["answers"]:
        return f"explain_{topic}", PLAYBOOK["answers"][topic]
    if order is None:
        return "ask", "Which order do you mean?"
    if topic in PLAYBOOK["owner_only"] and customer != order["owner"]:
        return "refuse", "Only the order's owner can do that. Please sign in to that account."
    return {"return": take_back, "status": locate, "cancel": cancel}[topic](order)


def mentions(question, words):
    return any(re.search(rf"\b{re.escape(word)}\b", question, re.IGNORECASE) for word in words)


def take_back(order):
    if order["status"] != "delivered":
        return "ask", "That order has not arrived yet. Would you like to wait for it?"
    if order.get("final_sale"):
        return "decline_return", "Final-sale items cannot be returned."
    if order["days_since_delivery"] > PLAYBOOK["return_days"]:
        return "decline_return", f"Returns close {PLAYBOOK['return_days']} days after delivery."
    return "accept_return", f"Here is the return label for order {order['id']}."


def locate(order):
    return "give_status", f"Order {order['id']} is {order['status']}."


def cancel(order):
    if order["status"] == "being packed":
        return "accept_cancel", f"Order {order['id']} is cancelled."
    return "decline_cancel", "That order has already shipped."
